import { type Command, Option } from 'commander';
import { oneLine, plural } from '../../base/text.js';
import { type Imported, type ImportOptions, importSweBench } from '../../index.js';
import { addCommand, repeated } from '../options.js';
import { answer, type JsonFlag, shortPath } from '../output.js';

type ImportFlags = JsonFlag & Omit<ImportOptions, 'instances' | 'repos'> & { instance?: string[]; repo?: string[] };

function describe({ study, cells, arms, notes }: Imported): string {
  const width = Math.max(...Object.keys(arms).map((name) => name.length));
  const rows = Object.entries(arms).map(
    ([name, { patches, empty, missing }]) =>
      `  ${name.padEnd(width)}  ${plural(patches, 'patch')}, ${empty} empty, ${missing} missing`,
  );
  const hasGaps = Object.values(arms).some(({ empty, missing }) => empty + missing > 0);
  return [
    `Study: ${shortPath(study)} (${plural(cells.length, 'cell')})`,
    ...rows,
    ...(hasGaps ? ['An empty or missing prediction counts as a failure.'] : []),
    ...notes.map((note) => `! ${oneLine(note)}`),
    '',
    `See that the tests run here: fairtrial admit ${shortPath(study)}`,
  ].join('\n');
}

export function addImportCommand(program: Command): void {
  const parent = program.command('import').description('make a study from SWE-bench instances and predictions');
  addCommand(parent, 'swebench <instances>', 'turn instances into cells, and predictions into recorded arms', [
    "import swebench lite.jsonl --out study --instance 'sympy__*' --repo ../sympy",
    'import swebench lite.jsonl --out study --predictions first=a.jsonl --predictions second=b.jsonl',
  ])
    .requiredOption('--out <dir>', 'the folder for the study')
    .option('--instance <id>', 'only this id, or these by a glob (repeatable)', repeated)
    .option('--predictions <[arm=]file>', "a run's predictions, as a recorded arm (repeatable)", repeated)
    .option('--repo <[owner/name=]path>', 'a clone, bundle or URL to use in place of GitHub (repeatable)', repeated)
    .option('--name <name>', "the study's name (default: the file's)")
    .option('--setup <command>', 'installs what the tests need, once for each cell')
    .option('--python <path>', 'the interpreter that runs the tests (default: python3)')
    .option('--test <command>', 'a check of your own; "$@" holds the hidden tests')
    .addOption(new Option('--format <format>', 'the report of --test').choices(['tap', 'junit', 'ctrf', 'libtest']))
    .option('--allow-leaks', 'admit instances whose problem statement quotes the fix')
    .action(async (file: string, { json, instance, repo, ...options }: ImportFlags) => {
      const imported = await importSweBench(file, { ...options, instances: instance, repos: repo });
      answer({ json }, { ok: true, ...imported }, describe(imported));
    });
}
