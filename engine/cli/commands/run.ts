import { availableParallelism } from 'node:os';
import type { Command } from 'commander';
import { plural } from '../../base/text.js';
import { checkStudy, defaultRoot, demoStudy, loadStudy, type RunOptions, runStudy } from '../../index.js';
import { EXIT } from '../exit.js';
import { addCommand, repeated, withJobs, withQueue, withRoot, withSet } from '../options.js';
import { answer, type JsonFlag, printAside, printProblems } from '../output.js';
import { describePlan } from '../plan-text.js';
import { watchRun } from '../watch.js';

type RunFlags = JsonFlag & Omit<RunOptions, 'cells' | 'arms'> & { cell?: string[]; arm?: string[]; check?: boolean };

async function check(file: string, flags: JsonFlag, options: RunOptions): Promise<void> {
  const checked = await checkStudy(file, { ...options, onNotice: printAside });
  printProblems(checked.problems);
  const verdict = checked.ok ? 'Ready to run.' : `Not ready: ${plural(checked.problems.length, 'unmet prerequisite')}.`;
  const text = [describePlan(checked.plan, checked.sandboxed), ...checked.caveats, verdict].join('\n\n');
  answer(flags, checked, checked.ok ? text : `\n${text}`);
  if (!checked.ok) process.exitCode = EXIT.no;
}

async function run(file: string, { cell, arm, check: checkOnly, json, ...rest }: RunFlags): Promise<void> {
  const options = { ...rest, cells: cell, arms: arm };
  if (checkOnly) return check(file, { json }, options);
  const study = await loadStudy(file, options);
  const root = options.root ?? defaultRoot(study);
  await watchRun(root, { json }, (controls) => runStudy(study, { ...options, ...controls, root }));
}

const withRunOptions = (command: Command): Command =>
  withSet(withJobs(withRoot(command))).option('--cell <id>', 'only this cell (repeatable)', repeated);

const withArm = (command: Command): Command => command.option('--arm <name>', 'only this arm (repeatable)', repeated);

export function addRunCommands(program: Command): void {
  const examples = [
    'run study.yaml --check',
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
    .action(run);

  withRunOptions(
    addCommand(program, 'admit <study>', 'run the gates only; no agent starts', ['admit study.yaml -j 4']),
  ).action((file: string, flags: RunFlags) => run(file, { ...flags, mode: 'admit' }));

  withArm(
    withRunOptions(addCommand(program, 'demo', 'run the default study; it needs no key', ['demo --root runs/demo'])),
  ).action((flags: RunFlags) => run(demoStudy(), { jobs: Math.min(availableParallelism(), 8), ...flags }));
}
