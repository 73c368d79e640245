import { sha256 } from '../../base/digest.js';
import { inParallel } from '../../base/tasks.js';
import type { Parent } from '../../receipts/judgement.js';
import type { ReceiptLog } from '../../receipts/log.js';
import type { Emit } from '../../receipts/receipt.js';
import { isSettled, trialKey } from '../../receipts/state.js';
import { Attempt } from '../bench/attempt.js';
import type { Bench } from '../bench/bench.js';
import { type PreparedCell, preparedCells } from '../bench/prepared-cell.js';
import { protectionOf, Site } from '../bench/site.js';
import { grade } from '../grade/grade.js';
import { EarlierRoot } from '../run/earlier-root.js';
import { type Selection, trialsOfAdmitted } from '../run/plan.js';
import { adoptRecorded, PATHS_IN_RECEIPT, recordCapture } from '../work/capture.js';
import { Inheritance, isGradable } from './inherit.js';

/** Does all that a regrade leaves to do, but for its judges. No agent starts. */
export async function regradeTrials(bench: Bench, log: ReceiptLog, run: Selection, parent: Parent, jobs: number) {
  const { spec, signal } = bench;
  const emit: Emit = (entry) => void log.append(entry);
  // Once all is taken, the parent is needed no longer.
  let opened: Inheritance | undefined;
  const inheritance = () => {
    opened ??= new Inheritance(bench, new EarlierRoot(parent.root), emit);
    return opened;
  };

  const waiting = run.cells.filter((id) => !log.state.cells.get(id)?.admission);
  await inParallel(waiting, jobs, async (id) => {
    signal.throwIfAborted();
    await inheritance().admit(bench.cell(id));
  });
  const cells = preparedCells(bench.store, log.state);
  const trials = trialsOfAdmitted(run, cells, spec.repeats);
  for (const id of trials) if (!log.state.trials.has(trialKey(id))) inheritance().carry(id);

  await inParallel(trials, jobs, async (id) => {
    for (let tries = 0; tries < spec.limits.attempts; tries += 1) {
      signal.throwIfAborted();
      const prior = log.state.trials.get(trialKey(id))?.attempts.at(-1);
      if (!prior || isSettled(prior) || !isGradable(prior)) return;
      const prepared = cells.get(id.cell) as PreparedCell;
      const attempt = new Attempt(bench, { ...id, attempt: prior.attempt, prepared, prior }, emit);
      await restate(attempt);
      await grade(attempt);
    }
  });
}

/** What is protected may have changed, and with it the source diff. So may the oracle, which a control applies. */
async function restate(attempt: Attempt): Promise<void> {
  const { bench, job, arm, state } = attempt;
  const { captured } = state;
  const site = await Site.of(bench, job.prepared);
  if (arm.agent === 'oracle') return recordCapture(attempt, await adoptRecorded(attempt, site));
  if (!captured || captured.unappliable) return;
  const protection = protectionOf(site.cell, job.prepared.hidden);
  const diffs = await site.baseline.restate(bench.store.read(captured.full), protection);
  if (sha256(diffs.source) === (captured.source.withheld ?? captured.source.sha256)) return;
  const evidence = attempt.evidence();
  const source = captured.full.withheld
    ? evidence.withhold('source.diff', diffs.source, 'This diff holds a secret, and lies outside the root.\n')
    : evidence.write('source.diff', diffs.source);
  const data = { ...captured, source, protected: diffs.protected.slice(0, PATHS_IN_RECEIPT) };
  attempt.emit({ type: 'captured', data, files: evidence.take() });
}
