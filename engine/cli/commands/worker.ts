import type { Command } from 'commander';
import { plural } from '../../base/text.js';
import { runWorker, type WorkerOptions } from '../../index.js';
import { stopOnSignals } from '../exit.js';
import { addCommand, withJobs } from '../options.js';
import { answer, type JsonFlag, printAside } from '../output.js';

const STOPPING = 'Stopping, and sending the work in progress. Ctrl-C again leaves it on this machine.';

export function addWorkerCommand(program: Command): void {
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
}
