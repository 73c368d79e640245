import type { Clock } from '../../agents/clock.js';
import type { Emit } from '../../receipts/receipt.js';
import type { AttemptState } from '../../receipts/state.js';
import type { Evidence } from '../../receipts/store.js';
import { workspaceIn } from '../../sandbox/folders.js';
import type { TrialContext } from '../../step/context.js';
import type { Attempt } from '../bench/attempt.js';
import { consult } from '../bench/consult.js';
import type { Workspace } from './workspace.js';

/** A turn that the engine died in has left its files too. */
const askedSoFar = ({ turns, openConsults }: AttemptState, seat: string): number =>
  turns.filter((turn) => turn.seat === seat).length + openConsults;

/** A reviewer gets a copy of the work to throw away, without the arm's `files` or commits, which could name the arm. */
export const reviewersFor =
  (
    { attempt, workspace, clock }: { attempt: Attempt; workspace: Workspace; clock: Clock },
    own: { emit: Emit; evidence: Evidence },
  ): TrialContext['consult'] =>
  ({ name, seat, prompt, read }) =>
    clock.excused(() =>
      consult(attempt.bench, {
        seat,
        prompt,
        read,
        speaker: { role: 'reviewer', seat: name },
        emit: own.emit,
        evidence: own.evidence.within(`${name}-${askedSoFar(attempt.state, name) + 1}`),
        async fill(dir) {
          const { full } = await workspace.read();
          await workspace.site.copyTo(dir, { git: true });
          await workspace.site.baseline.apply(workspaceIn(dir), full);
        },
      }),
    );
