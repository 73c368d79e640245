import type { Clock } from '../../agents/clock.js';
import type { Emit } from '../../receipts/receipt.js';
import type { Evidence } from '../../receipts/store.js';
import { workspaceIn } from '../../sandbox/folders.js';
import type { TrialContext } from '../../step/context.js';
import type { Attempt } from '../bench/attempt.js';
import { consult } from '../bench/consult.js';
import type { Workspace } from './workspace.js';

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
        evidence: own.evidence.within(`${name}-${attempt.state.turns.filter((turn) => turn.seat === name).length + 1}`),
        async fill(dir) {
          const { full } = await workspace.read();
          await workspace.site.copyTo(dir, { git: true });
          await workspace.site.baseline.apply(workspaceIn(dir), full);
        },
      }),
    );
