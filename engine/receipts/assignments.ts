import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../base/shape.js';
import { Toolchain } from './data.js';
import type { Receipt } from './receipt.js';

/** A `fairtrial worker`, as it described itself when it took an attempt. */
export const Worker = Closed({ name: Type.String(), toolchain: Toolchain, sandboxed: Type.Boolean() });
export type Worker = Static<typeof Worker>;

export const Assigned = Closed({
  /** Names the worker's messages about this attempt. */
  channel: Type.String(),
  worker: Worker,
  /** Limits of the worker's isolation. */
  caveats: Type.Array(Type.String()),
});

/** A time in which an attempt was in one worker's hands. */
export interface Assignment extends Static<typeof Assigned> {
  /** How many of the worker's receipts the log has. A resumed run reads on from there. */
  received: number;
  open: boolean;
}

/** Advances an attempt's assignments by one of its receipts, in place. */
export function foldAssignments(assignments: Assignment[], receipt: Receipt): void {
  const last = assignments.at(-1);
  if (receipt.type === 'assigned') assignments.push({ ...receipt.data, received: 0, open: true });
  else if (last?.open && receipt.type === 'lost') last.open = false;
  else if (last?.open) Object.assign(last, { received: last.received + 1, open: receipt.type !== 'verdict' });
}
