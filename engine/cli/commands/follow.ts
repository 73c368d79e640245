import type { Command } from 'commander';
import { invalid } from '../../base/refusal.js';
import { listOf, plural } from '../../base/text.js';
import {
  approveHolds,
  type Cleaning,
  cleanWorkFolder,
  isRunning,
  readResults,
  resumeRun,
  runWorker,
  type Spec,
  type WorkerOptions,
} from '../../index.js';
import { parseTokens } from '../../spec/units.js';
import { addCommand, repeated, withAuthor, withJobs, withQueue, withTrials } from '../options.js';
import { answer, type JsonFlag, printAside, stopOnSignals } from '../output.js';
import { howToResume, showResults, watchRun } from '../watch.js';

/** The snapshot rules, so the budget is all that a resume may change. */
function budgetFrom(overrides: string[] | undefined): Partial<Spec['budget']> | undefined {
  const entries = overrides?.map((override) => {
    const [, key, text = ''] = /^budget\.(cost|tokens)=(.*)$/.exec(override) ?? [];
    if (!key) {
      throw invalid(
        `--set ${override}: only budget.cost and budget.tokens can change in a run.`,
        'To change anything else, start a new run with --reuse.',
      );
    }
    const amount = key === 'tokens' ? parseTokens(text) : Number(text);
    if (text !== 'null' && !(amount && amount > 0))
      throw invalid(`--set ${override}: give a number above 0, or null for no cap.`);
    return [key, text === 'null' ? null : amount];
  });
  return entries && Object.fromEntries(entries);
}

const STOPPING = 'Stopping, and sending the work in progress. Ctrl-C again leaves it on this machine.';

function describeCleaning({ workFolder, removed, kept }: Cleaning, dryRun: boolean): string {
  const counts = [...new Set(removed.map(({ kind }) => kind))].map((kind) =>
    plural(removed.filter((item) => item.kind === kind).length, kind),
  );
  return [
    ...(dryRun ? removed.map(({ path }) => `Would remove ${path}`) : []),
    ...kept.map(({ path, why }) => `${dryRun ? 'Would keep' : 'Kept'} ${path}\n  ${why}`),
    counts.length === 0
      ? `Nothing to remove in ${workFolder}.`
      : `${dryRun ? 'Would remove' : 'Removed'} ${listOf(counts)} from ${workFolder}.`,
  ].join('\n');
}

export function addFollowCommands(program: Command): void {
  addCommand(program, 'status <root>', 'show the results so far, also during a run', ['status runs/first']).action(
    async (root: string, flags: JsonFlag) => {
      const [results, running] = [await readResults(root), await isRunning(root)];
      const idle = results.status === 'incomplete' ? howToResume(root, results) : `The run is ${results.status}.`;
      await showResults(results, flags, [running ? 'The run is under way.' : idle]);
    },
  );

  const resumeExamples = ['resume runs/first', 'resume runs/first --set budget.cost=80'];
  withJobs(
    withQueue(addCommand(program, 'resume <root>', 'continue a run; faulted trials are tried again', resumeExamples)),
  )
    .option('--abandon', 'give up the attempts that workers still have')
    .option('--set <key=value>', 'change budget.cost or budget.tokens', repeated)
    .action((root: string, { set, json, ...rest }: JsonFlag & { jobs?: number; set?: string[] }) => {
      const budget = budgetFrom(set);
      return watchRun(root, { json }, (controls) => resumeRun(root, { ...rest, ...controls, budget }));
    });

  const approveExamples = ['approve runs/first', 'approve runs/first --arm terra --message "Use the existing store."'];
  withAuthor(
    withTrials(addCommand(program, 'approve <root>', 'let trials that wait for a person continue', approveExamples)),
  )
    .option('-m, --message <text>', "the agent's next prompt")
    .option('--decline', 'fail them instead, for the reason in --message')
    .action(async (root: string, flags: JsonFlag & Parameters<typeof approveHolds>[1]) => {
      const approved = await approveHolds(root, flags);
      const lines = approved.map(
        ({ cell, arm, repeat }) => `${flags.decline ? 'Declined' : 'Approved'} ${cell} ${arm} #${repeat}.`,
      );
      const next = (await isRunning(root)) ? 'The run under way will continue them.' : howToResume(root);
      answer(flags, { ok: true, approved }, [...lines, next].join('\n'));
    });

  const examples = ['worker --queue redis://queue.internal:6379 -j 4'];
  withJobs(addCommand(program, 'worker', 'take trials from a queue, until stopped', examples))
    .requiredOption('--queue <url>', 'the Redis server that the run uses')
    .option('--store <url>', "the run's bucket, if it has another address from here")
    .option('--name <name>', 'how results name this worker (default: HOST-PID)')
    .action(async ({ json, ...options }: JsonFlag & Omit<WorkerOptions, 'signal'>) => {
      // An agent with no sandbox can list processes, and the URL may hold a password.
      process.title = 'fairtrial worker';
      const summary = await runWorker({ ...options, signal: stopOnSignals(STOPPING), onNotice: printAside });
      const lines = [`${summary.name} took ${plural(summary.attempts, 'attempt')}.`];
      answer({ json }, { ok: true, ...summary }, [...lines, ...summary.kept.map((path) => `Kept ${path}`)].join('\n'));
    });

  addCommand(program, 'clean', 'remove caches and leftovers, but keep unsaved work', ['clean --dry-run', 'clean'])
    .option('--dry-run', 'list what would go, and remove nothing')
    .action(async ({ dryRun = false, ...flags }: JsonFlag & { dryRun?: boolean }) => {
      const cleaning = await cleanWorkFolder({ dryRun });
      answer(flags, { ok: true, dryRun, ...cleaning }, describeCleaning(cleaning, dryRun));
    });
}
