import { join, resolve } from 'node:path';
import { unmet } from '../../base/refusal.js';
import { plural } from '../../base/text.js';
import { withdrawalOf } from '../../receipts/amendments.js';
import { requireRoot } from '../../receipts/chain.js';
import { ReceiptLog } from '../../receipts/log.js';
import { whyWithdrawn } from '../../scoring/results/amendments.js';
import { isRecorded } from '../../spec/agents.js';
import { inputsDir } from '../../spec/snapshot.js';
import type { Spec, StepUse } from '../../spec/types.js';
import { loadStep } from '../../step/load.js';
import type { Registry } from '../bench/bench.js';
import { openRoot } from '../root/publish.js';
import { type Dispatch, lossOf, withWorkers } from './dispatch.js';
import { findFooting } from './footing.js';
import { agentProblems, mountProblems, repositoryProblems } from './prerequisites.js';
import { seatProblems } from './seats.js';
import { type Controls, sit } from './sitting.js';
import { asWriter, defaultJobs, refuse } from './start.js';

export interface ResumeRequest extends Controls {
  /** A new budget, which goes on the record. */
  budget?: Partial<Spec['budget']>;
  dispatch?: Dispatch;
  /** Gives up on the attempts that workers still have. */
  abandon?: boolean;
}

/** Continues a run from its snapshot and receipts. Faulted trials get fresh attempts. */
export async function resumeRun(folder: string, registry: Registry, request: ResumeRequest = {}) {
  const root = resolve(folder);
  requireRoot(root);
  return asWriter(
    root,
    () => new ReceiptLog(root),
    async (log) => {
      const { spec, state } = openRoot(root, { verifySnapshot: true });
      const { started, resumes, cells, trials } = state;
      if (!started) throw unmet(`${root} holds no run.`);
      const withdrawal = withdrawalOf(state);
      if (withdrawal) {
        const remedy = `To undo that, run "fairtrial amend retract ${folder} ${withdrawal.id}".`;
        throw unmet(`This run was ${whyWithdrawn(withdrawal)}`, remedy);
      }
      const { dispatch, abandon } = request;
      const away = withWorkers(state);
      if (away.length > 0 && !dispatch && !abandon) {
        throw unmet(
          `Workers still have ${plural(away.length, 'attempt')} of this run, which would be paid for again.`,
          'Give the same --queue and --store as before, or give that work up with --abandon.',
        );
      }
      const footing = await findFooting(spec);
      const sandboxed = footing.bwrap !== null;
      const waiting = started.cells.filter((id) => !cells.get(id)?.admission);
      const planned = started.cells.filter((id) => cells.get(id)?.admission?.admitted !== false).length * spec.repeats;
      // An arm that has nothing left to pay for needs no key.
      const paid = (arm: string) =>
        [...trials.values()].filter((trial) => {
          const last = trial.attempts.at(-1);
          return (
            trial.arm === arm && last?.verdict && (last.verdict.outcome !== 'fault' || last.verdict.stage === 'grade')
          );
        }).length;
      const unfinished =
        started.mode === 'admit' || started.parent || dispatch ? [] : started.arms.filter((arm) => paid(arm) < planned);
      const load = async ({ uses }: StepUse) => registry[uses] ?? loadStep(join(inputsDir(root), uses));
      const reviewed = Object.entries(spec.arms).some(([name, arm]) => unfinished.includes(name) && !isRecorded(arm));
      refuse([
        ...footing.problems,
        ...(await repositoryProblems(spec, { cells: started.parent ? [] : waiting, arms: started.arms })),
        ...mountProblems(spec),
        ...(await agentProblems(spec, unfinished, sandboxed)),
        ...(reviewed ? await seatProblems(spec, load, sandboxed) : []),
        ...((await dispatch?.problems(spec, load, abandon ? undefined : state)) ?? []),
      ]);

      const queued = dispatch && true;
      const alike = [started, ...resumes].findLast((sitting) => sitting.queued === queued);
      const jobs = request.jobs ?? alike?.jobs ?? defaultJobs(dispatch);
      const current = resumes.findLast(({ budget }) => budget)?.budget ?? spec.budget;
      const budget = request.budget && { ...current, ...request.budget };
      log.listen((receipt) => request.onReceipt?.(receipt, log.state, spec));
      log.append({
        type: 'run-resumed',
        data: { toolchain: footing.toolchain, caveats: footing.caveats, sandboxed, jobs, queued, budget },
      });
      for (const { id, attempt, assignment } of abandon ? away : []) {
        for (const entry of lossOf(id, attempt, `The worker ${assignment.worker.name} was abandoned.`))
          log.append(entry);
      }
      await sit({ spec, log, registry, bwrap: footing.bwrap, jobs, dispatch, signal: request.signal });
    },
  );
}
