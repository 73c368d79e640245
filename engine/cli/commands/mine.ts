import { dirname, join } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { FEW_WORDS } from '../../authoring/mine/types.js';
import { dollars, listOf, oneLine, plural } from '../../base/text.js';
import { REPORT_FORMATS } from '../../checks/formats/index.js';
import { type Mined, type MineOptions, mineStudy } from '../../index.js';
import { parseDuration } from '../../spec/units.js';
import { type ArmFlags, armOptionsOf, describeArms, withArmFlags } from '../arm-flags.js';
import { addCommand, repeated, wholeNumber } from '../options.js';
import { answer, EXIT, type JsonFlag, printAside, shortPath, stopOnSignals } from '../output.js';

type MineFlags = JsonFlag &
  ArmFlags &
  Omit<MineOptions, 'paths' | 'journals'> & { path?: string[]; journal?: string[] };

const DROPPED_SHOWN = 20;
const NOTES_SHOWN = 12;

function duration(value: string): number {
  const seconds = parseDuration(value);
  if (seconds === null) throw new InvalidArgumentError('Write it like 20s or 2m.');
  return seconds;
}

async function describe(mined: Mined, out: string): Promise<string> {
  const [{ droppedTable, keptTable, detectableGapNote, SUMMARY, tally }, { paragraphs, plainTable }] =
    await Promise.all([import('../../authoring/mine/summary.js'), import('../../report/terminal.js')]);
  const { study, cells, dropped, caveats, writerUsage } = mined;
  // With no study there is no summary on disk, so nothing may be cut here.
  const shown = study ? droppedTable(dropped.slice(0, DROPPED_SHOWN), 110) : droppedTable(dropped);
  const idsOf = (note: string) => cells.filter((cell) => cell.notes.includes(note)).map(({ id }) => id);
  // The table says already which prompts are thin.
  const distinct = new Set(cells.flatMap((cell) => cell.notes.filter((note) => !note.startsWith(FEW_WORDS))));
  const notes = [...distinct].slice(0, NOTES_SHOWN).map((note) => `${listOf(idsOf(note), 2)}: ${note}`);
  if (distinct.size > notes.length) notes.push(`${SUMMARY} has ${plural(distinct.size - notes.length, 'more note')}.`);
  const cost = writerUsage?.cost == null ? [] : [`The writer cost ${dollars(writerUsage.cost)}.`];
  const logs = dropped.some((cell) => cell.logs) ? [`Logs of dropped cells: ${shortPath(join(out, 'logs'))}`] : [];
  const next = study
    ? [
        `Study: ${shortPath(study)} (${plural(mined.total, 'cell')})`,
        `These tables in full: ${shortPath(join(dirname(study), SUMMARY))}`,
        ...logs,
        ...describeArms(mined),
        `${mined.arms.length > 0 ? 'Next' : 'Name your agents with --agent or under "arms", then'}: fairtrial run ${shortPath(study)} --check`,
      ]
    : ['No cell passed, so no study was written.', ...logs];
  const blocks = [
    ...[keptTable(mined), shown].map((table) => (table ? plainTable(table) : [])),
    [tally(mined), ...detectableGapNote(mined), ...cost],
    [...notes, ...caveats].map((caveat) => `! ${oneLine(caveat)}`),
    next,
  ];
  return paragraphs(blocks);
}

async function mine(repo: string, { json, path, journal, ...options }: MineFlags): Promise<void> {
  const mined = await mineStudy(repo, {
    ...armOptionsOf(options),
    paths: path,
    journals: journal,
    signal: stopOnSignals('Stopping. The cells found so far are written, and the same command goes on from here.'),
    onProgress: (id, message) => printAside(oneLine(`${id}: ${message}`)),
  });
  answer({ json }, { ok: mined.study !== null, ...mined }, await describe(mined, options.out));
  if (mined.study === null) process.exitCode = EXIT.no;
}

export function addMineCommand(program: Command): void {
  const command = addCommand(program, 'mine <repo>', "make a study from a repository's history", [
    'mine . --out ../study --agent codex:gpt-5.6-terra --agent codex:gpt-5.6-luna --margin 10% --saves cost',
    'mine . --out ../study --agent claude:sonnet --instructions current.md --instructions proposed.md',
    "mine ../service --out study --since 2025-01-01 --path 'src/**' --count 30 -j 4",
    'mine ../service --out study --journal tasks.jsonl --writer codex',
    `mine ../service --out study --setup 'make deps' --test 'prove -v "$@"' --format tap`,
  ]).requiredOption(
    '--out <dir>',
    'the folder for the study, outside the repository; a study that mine wrote there grows',
  );
  withArmFlags(command)
    .option('--count <n>', 'how many cells the study should have (default: 12)', wholeNumber)
    .option('--tries <n>', 'how many candidates to try (default: 10, and 3 for each cell)', wholeNumber)
    .option('--ref <name>', 'the branch or commit to walk back from (default: HEAD)')
    .option('--since <date>', 'only changes from this day on, such as 2025-01-31')
    .option('--until <date>', 'only changes up to this day')
    .option('--path <glob>', 'only changes to source under this path (repeatable)', repeated)
    .option('--min-lines <n>', 'the fewest changed lines of source (default: 1)', wholeNumber)
    .option('--max-lines <n>', 'the most changed lines of source (default: 400)', wholeNumber)
    .option('--max-files <n>', 'the most changed source files (default: 10)', wholeNumber)
    .option('--journal <file>', 'take tasks from this JSONL file, not from history (repeatable)', repeated)
    .option('--test <command>', 'runs the tests in "$@" (default: detected)')
    .addOption(new Option('--format <format>', 'of the report of --test (default: guessed)').choices(REPORT_FORMATS))
    .option('--setup <command>', "installs dependencies; '' for none (default: detected)")
    .option('--prepare <command>', "runs after a diff, before the tests; '' for none (default: detected)")
    .option('--quick <duration>', 'run the whole suite if it ends within this; 0 for never (default: 20s)', duration)
    .option(
      '--strength <duration>',
      "measure the tests' strength now if the check ends within this (default: 1s)",
      duration,
    )
    .option('--writer <agent>', 'who writes the prompts: AGENT, AGENT:MODEL or a command')
    .option('--set <key=value>', 'a further key of the study (repeatable)', repeated)
    .option('-j, --jobs <n>', 'how many candidates are tried at a time (default: the cores, up to 4)', wholeNumber)
    .action(mine);
}
