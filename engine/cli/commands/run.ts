import { availableParallelism } from 'node:os';
import { type Command, Option } from 'commander';
import { listOf, oneLine, plural } from '../../base/text.js';
import {
  checkStudy,
  defaultRoot,
  demoStudy,
  type LoadOptions,
  loadStudy,
  type RunOptions,
  runStudy,
  smokeStudy,
  type Verification,
  verifyWorktree,
} from '../../index.js';
import { endingOf, money, tokens } from '../../report/format.js';
import { tokensOf } from '../../scoring/usage.js';
import { addCommand, repeated, withJobs, withQueue, withRoot, withSet } from '../options.js';
import { answer, EXIT, type JsonFlag, printAside, printProblems, printWarnings, stopOnSignals } from '../output.js';
import { describePlan } from '../plan-text.js';
import { watchRun } from '../watch.js';

type RunFlags = JsonFlag &
  Omit<RunOptions, 'cells' | 'arms'> & { cell?: string[]; arm?: string[]; check?: boolean; smoke?: boolean };

async function check(file: string, flags: JsonFlag, options: RunOptions): Promise<void> {
  const checked = await checkStudy(file, { ...options, onNotice: printAside });
  printProblems(checked.problems);
  printWarnings(checked.warnings);
  const { length } = checked.warnings;
  const ready =
    length > 0 ? `It can run, but may be wasted: see the ${plural(length, 'warning')} above.` : 'Ready to run.';
  const verdict = checked.ok ? ready : `Not ready: ${plural(checked.problems.length, 'unmet prerequisite')}.`;
  const text = [describePlan(checked.plan, checked.sandbox), ...checked.caveats, verdict].join('\n\n');
  answer(flags, checked, checked.ok && length === 0 ? text : `\n${text}`);
  if (!checked.ok) process.exitCode = EXIT.no;
}

async function smoke(file: string, flags: JsonFlag, options: RunOptions): Promise<void> {
  const smoked = await smokeStudy(file, { ...options, signal: stopOnSignals() });
  printProblems(smoked.problems);
  const lines = smoked.arms.map(({ arm, ok, answered, shell, model, usage, delivered }) => {
    const loaded = delivered.filter((item) => item.loaded).map(({ name }) => name);
    const facts = [
      answered ? `${oneLine(model ?? 'it', 80)} answered` : 'no answer',
      shell !== null && (shell ? 'a shell command ran' : 'no shell command ran'),
      usage ? `${tokens(tokensOf(usage))} tokens` : 'usage unknown',
      usage?.cost != null && money(usage.cost),
      loaded.length > 0 && `loaded ${listOf(loaded)}`,
    ];
    return `${ok ? 'ok    ' : 'FAILED'} ${arm}: ${facts.filter(Boolean).join(', ')}`;
  });
  const verdict = smoked.ok
    ? 'Every arm works. Ready to run.'
    : `Not ready: ${plural(smoked.problems.length, 'problem')}.`;
  answer(flags, smoked, [...(lines.length > 0 ? [...lines, ''] : ['No agent was started.']), verdict].join('\n'));
  if (!smoked.ok) process.exitCode = EXIT.no;
}

async function run(
  file: string,
  { cell, arm, check: checkOnly, smoke: smokeOnly, json, ...rest }: RunFlags,
): Promise<void> {
  const options = { ...rest, cells: cell, arms: arm };
  if (checkOnly) return check(file, { json }, options);
  if (smokeOnly) return smoke(file, { json }, options);
  const study = await loadStudy(file, options);
  const root = options.root ?? defaultRoot(study);
  await watchRun(root, { json }, (controls) => runStudy(study, { ...options, ...controls, root }));
}

const withRunOptions = (command: Command): Command =>
  withSet(withJobs(withRoot(command))).option('--cell <id>', 'only this cell (repeatable)', repeated);

const withArm = (command: Command): Command => command.option('--arm <name>', 'only this arm (repeatable)', repeated);

function describeVerification({ cell, outcome, reason, detail, flags, checks }: Verification): string {
  const lines = Object.entries(checks).flatMap(([name, { green, passed, failed, errored, skipped, failing }]) => [
    `  ${name}: ${green ? 'green' : 'red'} (${passed} passed, ${failed} failed, ${errored} errored, ${skipped} skipped)`,
    ...failing.slice(0, 10).map(({ id, status }) => `    ${status}: ${oneLine(id, 160)}`),
  ]);
  const heading = `${cell}: ${endingOf({ outcome, reason })}${detail ? `. ${oneLine(detail, 300)}` : ''}`;
  return [heading, ...lines, ...(flags.length > 0 ? [`  flags: ${flags.join(', ')}`] : [])].join('\n');
}

export function addRunCommands(program: Command): void {
  const examples = [
    'run study.yaml --check',
    'run study.yaml --smoke',
    'run study.yaml --root runs/first -j 4',
    'run study.yaml --arm luna --set repeats=1',
  ];
  withArm(
    withRunOptions(
      withQueue(addCommand(program, 'run <study>', 'admit the cells, run the trials and write the report', examples)),
    ),
  )
    .option('--reuse <roots...>', 'take the matching, finished trials of earlier roots')
    .option('--check', 'list every unmet prerequisite and the plan; start nothing')
    .addOption(
      new Option('--smoke', 'give each arm one tiny real turn, and run no trial').conflicts(['check', 'queue']),
    )
    .action(run);

  withRunOptions(
    addCommand(program, 'admit <study>', 'run the gates only; no agent starts', ['admit study.yaml -j 4']),
  ).action((file: string, flags: RunFlags) => run(file, { ...flags, mode: 'admit' }));

  withArm(
    withRunOptions(addCommand(program, 'demo', 'run the default study; it needs no key', ['demo --root runs/demo'])),
  ).action((flags: RunFlags) => run(demoStudy(), { jobs: Math.min(availableParallelism(), 8), ...flags }));

  withSet(
    addCommand(program, 'verify <study>', "grade any working tree by a cell's frozen checks", [
      'verify study.yaml --cell resolver --worktree ../service',
    ]),
  )
    .option('--cell <id>', 'the cell, if the study has several')
    .requiredOption('--worktree <dir>', 'the tree to grade; it is only read')
    .action(async (file: string, flags: JsonFlag & LoadOptions & { cell?: string; worktree: string }) => {
      const verification = await verifyWorktree(file, { ...flags, signal: stopOnSignals() });
      answer(flags, verification, describeVerification(verification));
      if (verification.outcome === 'failed') process.exitCode = EXIT.no;
      if (verification.outcome === 'fault') process.exitCode = EXIT.incomplete;
    });
}
