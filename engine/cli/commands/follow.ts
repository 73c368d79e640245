import type { Command } from 'commander';
import { invalid } from '../../base/refusal.js';
import { approveHolds, isRunning, readResults, resumeRun, type Spec } from '../../index.js';
import { parseTokens } from '../../spec/units.js';
import { addCommand, repeated, withAuthor, withJobs, withQueue, withTrials } from '../options.js';
import { answer, type JsonFlag } from '../output.js';
import { howToResume, showResults, watchRun } from '../watch.js';

/** The snapshot rules, so the budget is all that a resume may change. */
function budgetFrom(overrides: string[] | undefined): Partial<Spec['budget']> | undefined {
  const entries = overrides?.map((override) => {
    const [, key, text = ''] = /^budget\.(cost|tokens)=(.*)$/.exec(override) ?? [];
    if (!key) {
      throw invalid(
        `--set ${override}: only budget.cost and budget.tokens can change in a run.`,
        'Anything else makes a new run.',
      );
    }
    const amount = key === 'tokens' ? parseTokens(text) : Number(text);
    if (text !== 'null' && !(amount && amount > 0))
      throw invalid(`--set ${override}: give a number above 0, or null for no cap.`);
    return [key, text === 'null' ? null : amount];
  });
  return entries && Object.fromEntries(entries);
}

export function addFollowCommands(program: Command): void {
  addCommand(program, 'status <root>', 'show a run as it stands; it may be under way', ['status runs/first']).action(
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
    .option('--set <key=value>', 'change budget.cost or budget.tokens, on the record', repeated)
    .action((root: string, { set, json, ...rest }: JsonFlag & { jobs?: number; set?: string[] }) => {
      const budget = budgetFrom(set);
      return watchRun(root, { json }, (controls) => resumeRun(root, { ...rest, ...controls, budget }));
    });

  const approveExamples = ['approve runs/first', 'approve runs/first --arm terra --message "Use the existing store."'];
  withAuthor(withTrials(addCommand(program, 'approve <root>', 'release held trials', approveExamples)))
    .option('-m, --message <text>', "the agent's next prompt")
    .option('--decline', 'end them as failed instead; --message is then the reason')
    .action(async (root: string, flags: JsonFlag & Parameters<typeof approveHolds>[1]) => {
      const approved = await approveHolds(root, flags);
      const lines = approved.map(
        ({ cell, arm, repeat }) => `${flags.decline ? 'Declined' : 'Approved'} ${cell} ${arm} #${repeat}.`,
      );
      const next = (await isRunning(root)) ? 'The run under way will continue them.' : howToResume(root);
      answer(flags, { ok: true, approved }, [...lines, next].join('\n'));
    });
}
