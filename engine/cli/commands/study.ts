import { Argument, type Command, Option } from 'commander';
import { STARTERS, type Starter } from '../../authoring/init-starters.js';
import { Refusal } from '../../base/refusal.js';
import { oneLine, plural } from '../../base/text.js';
import { REPORTS } from '../../checks/formats/index.js';
import {
  checkPins,
  type Imported,
  type ImportOptions,
  importSweBench,
  initStudy,
  jsonSchema,
  type LoadOptions,
  loadStudy,
  pinStudy,
  SCHEMA_NAMES,
} from '../../index.js';
import { type ArmFlags, armOptionsOf, describeArms, withArmFlags } from '../arm-flags.js';
import { addCommand, repeated, withSet } from '../options.js';
import { answer, type JsonFlag, printJson, printWarnings, shortPath } from '../output.js';

type ImportFlags = JsonFlag & Omit<ImportOptions, 'instances' | 'repos'> & { instance?: string[]; repo?: string[] };

function describeImport({ study, cells, arms, notes }: Imported): string {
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

async function init(kind: Starter, flags: JsonFlag & ArmFlags & { out?: string }): Promise<void> {
  const made = await initStudy(flags.out ?? '.', kind, armOptionsOf(flags));
  const study = shortPath(made.study);
  const lines = [
    `Wrote ${study}. It runs as it is, with ${flags.agent ? 'your agents' : 'a scripted agent'} on a sample repository:`,
    `  fairtrial run ${study}`,
    ...(flags.agent ? describeArms(made) : []),
    '',
    'To make it your own, fill in:',
    ...made.fillIn.map(({ line, text }) => `  ${study}:${line}  ${text}`),
    '',
    `Then: fairtrial pin ${study} && fairtrial run ${study} --check`,
  ];
  answer(flags, { ok: true, ...made }, lines.join('\n'));
}

export function addStudyCommands(program: Command): void {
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
    .addOption(new Option('--format <format>', 'the report of --test').choices(Object.keys(REPORTS)))
    .option('--allow-leaks', 'admit instances whose problem statement quotes the fix')
    .action(async (file: string, { json, instance, repo, ...options }: ImportFlags) => {
      const imported = await importSweBench(file, { ...options, instances: instance, repos: repo });
      answer({ json }, { ok: true, ...imported }, describeImport(imported));
    });

  const examples = Object.entries(STARTERS).map(
    ([kind, purpose]) => `${`init ${kind} --out study`.padEnd(31)}${purpose}`,
  );
  const initCommand = addCommand(program, 'init', 'write a starter study to fill in', examples)
    .addArgument(new Argument('[kind]', 'which starter').choices(Object.keys(STARTERS)).default('compare'))
    .option('--out <dir>', 'where to write it (default: the current folder)');
  withArmFlags(initCommand).action(init);

  withSet(
    addCommand(program, 'validate <study>', 'list every problem in a study file', ['validate study.yaml']),
  ).action(async (file: string, flags: JsonFlag & LoadOptions) => {
    const study = await loadStudy(file, flags);
    const problems = await checkPins(study);
    if (problems.length > 0) throw new Refusal('unmet', problems);
    const { name, cells, arms } = study.spec;
    const { warnings = [] } = study;
    printWarnings(warnings);
    const size = `${plural(cells.length, 'cell')}, ${plural(Object.keys(arms).length, 'arm')}`;
    answer(
      flags,
      { ok: true, problems, warnings, study: { name, digest: study.digest } },
      `${file} is valid: ${size}.`,
    );
  });

  addCommand(program, 'pin <study>', "record the SHA-256 of each input, and each commit's full id", [
    'pin study.yaml',
  ]).action(async (file: string, flags: JsonFlag) => {
    const { changes } = await pinStudy(file);
    const lines = changes.map(
      ({ path, before, after }) => `${path}: ${before?.slice(0, 12) ?? 'not pinned'} -> ${after.slice(0, 12)}`,
    );
    answer(flags, { ok: true, changes }, lines.join('\n') || `${file} is already pinned.`);
  });

  addCommand(program, 'schema', 'print a JSON Schema', ['schema > study.schema.json', 'schema results'])
    .addArgument(new Argument('[of]', 'which one').choices(SCHEMA_NAMES).default('study'))
    .action(async (name: (typeof SCHEMA_NAMES)[number]) => printJson(await jsonSchema(name)));
}
