import { join, resolve } from 'node:path';
import { nextAction, UNRESTRICTED } from '../attempt/next.js';
import { unmet } from '../base/refusal.js';
import { plural } from '../base/text.js';
import { requireRoot } from '../receipts/chain.js';
import { withdrawalOf } from '../receipts/judgement.js';
import { ReceiptLog } from '../receipts/log.js';
import { type RunState, trialKey } from '../receipts/state.js';
import { type Dispatch, defaultJobs, lossOf, withWorkers } from '../run/dispatch.js';
import { trialsInOrder } from '../run/plan.js';
import { budgetOf } from '../run/policy.js';
import { type Demands, findProblems, inspectMachine, refuse } from '../run/prerequisites.js';
import { asWriter, openRoot } from '../run/root.js';
import { type Controls, runRoot } from '../run/run.js';
import { hasWorkspace } from '../run/scheduler.js';
import { Decider } from '../scoring/decision/decider.js';
import { whyWithdrawn } from '../scoring/results/amendments.js';
import type { Started } from '../scoring/results/run.js';
import { inputsDir } from '../spec/snapshot.js';
import type { Spec, StepUse } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { loadStep } from '../step/load.js';

export interface ResumeRequest extends Controls {
  /** A new budget, which goes on the record. */
  budget?: Partial<Spec['budget']>;
  dispatch?: Dispatch;
  /** Gives up on the attempts that workers still have. */
  abandon?: boolean;
}

/** What is left to do on this machine. An arm that has nothing left to pay for needs no key, for example. */
function demandsOf(spec: Spec, started: Started, state: RunState, dispatch?: Dispatch): Demands {
  const { cells, trials } = state;
  // A resume tries every fault again, so none of them is final.
  const decider = spec.decide && new Decider(spec, spec.decide, state, () => false).advance();
  const waiting = started.cells.filter((id) => !cells.get(id)?.admission);
  const possible = started.cells.filter((id) => cells.get(id)?.admission?.admitted !== false);
  const here = started.mode === 'admit' || dispatch ? [] : trialsInOrder({ ...started, cells: possible }, spec.repeats);
  const working = new Set<string>();
  const steps = new Set<'gates' | 'phases' | 'graders'>(waiting.length > 0 ? ['gates'] : []);
  for (const id of here) {
    const trial = trials.get(trialKey(id));
    const last = trial?.attempts.at(-1);
    const next = nextAction(last, { ...UNRESTRICTED, hasWorkspace: hasWorkspace(last) });
    if (withdrawalOf(trial) || next === 'judge' || next === 'nothing') continue;
    if (next === 'work' && decider?.needs(id) === false) continue;
    steps.add('graders');
    const isPaidFor = (next === 'grade' || next === 'capture') && last?.worked?.ending.status === 'ok';
    if (isPaidFor || last?.verdict?.stage === 'grade' || started.parent) continue;
    steps.add('phases');
    working.add(id.arm);
  }
  const sealing = started.parent ? undefined : { cells: waiting, arms: started.arms };
  return { sealing, working: [...working], steps: [...steps] };
}

/** Continues a run from its snapshot and receipts. Faulted trials get fresh attempts. */
export async function resumeRun(folder: string, registry: Registry, request: ResumeRequest = {}) {
  const root = resolve(folder);
  requireRoot(root);
  return asWriter(
    root,
    () => new ReceiptLog(root),
    async (log) => {
      const { spec, state, started } = openRoot(root, { verifySnapshot: true });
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
      const machine = await inspectMachine(spec);
      const load = async ({ uses }: StepUse) => registry[uses] ?? loadStep(join(inputsDir(root), uses));
      refuse([
        ...(await findProblems(spec, load, machine, demandsOf(spec, started, state, dispatch))),
        ...((await dispatch?.problems(spec, load, abandon ? undefined : state)) ?? []),
      ]);

      const queued = dispatch && true;
      const alike = [started, ...state.resumes].findLast((earlier) => earlier.queued === queued);
      const jobs = request.jobs ?? alike?.jobs ?? defaultJobs(dispatch);
      const budget = request.budget && { ...budgetOf(spec, state), ...request.budget };
      log.listen((receipt) => request.onReceipt?.(receipt, log.state, spec));
      const { toolchain, caveats, backend } = machine;
      log.append({
        type: 'run-resumed',
        data: { toolchain, caveats, sandboxed: backend.isolates, jobs, queued, budget },
      });
      for (const { id, attempt, assignment } of abandon ? away : []) {
        for (const entry of lossOf(id, attempt, `The worker ${assignment.worker.name} was abandoned.`))
          log.append(entry);
      }
      const afterError = state.ended?.stopped === 'error';
      await runRoot({ spec, log, registry, backend, jobs, afterError, dispatch, signal: request.signal });
    },
  );
}
