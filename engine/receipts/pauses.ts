import type { StepResult } from './data.js';
import type { DataOf, Receipt } from './receipt.js';

/** A time in which an attempt's phases stood still. */
export interface Pause {
  from: string;
  /** When its phases went on, or null if they have not. */
  to: string | null;
  /** Null if the engine ended under it, or a fault paused it. */
  hold: { step: string | null; reason: string | null; detail: string | null } | null;
  fault?: Pick<StepResult, 'reason' | 'detail'>;
  page?: DataOf<'paged'>;
  approval: (DataOf<'approved'> & { at: string }) | null;
}

/** `lastAt` is the time of the attempt's receipt before this one, and `opened` whether it had a session by then. */
export function foldPauses(pauses: Pause[], receipt: Receipt, before: { lastAt: string; opened: unknown }): void {
  const last = pauses.at(-1);
  const open = last?.to === null ? last : undefined;
  const stopped = (to: string | null): Pause => ({ from: before.lastAt, to, hold: null, approval: null });
  if (receipt.type === 'finished' && receipt.data.status === 'hold') {
    const { reason = null, detail = null } = receipt.data;
    pauses.push({ from: receipt.at, to: null, hold: { step: receipt.step, reason, detail }, approval: null });
  } else if (receipt.type === 'approved' && open) open.approval = { ...receipt.data, at: receipt.at };
  else if (receipt.type === 'paged' && open) open.page = receipt.data;
  else if (receipt.type === 'opened' && open) open.to = receipt.at;
  else if (receipt.type === 'opened' && before.opened) pauses.push(stopped(receipt.at));
  else if (receipt.type === 'worked' && receipt.data.ending.status !== 'hold') {
    const { reason, detail } = receipt.data.ending;
    if (open) open.to = receipt.at;
    if (receipt.data.paused) pauses.push({ ...stopped(null), from: receipt.at, fault: { reason, detail } });
    else if (!open && reason === 'interrupted') pauses.push(stopped(receipt.at));
  }
}

/** How an attempt ends if a person declined its hold, or null. Giving up on an arm must not take it out of the rate. */
export function declinedEnding(pauses: Pause[]): StepResult | null {
  const { hold, approval } = pauses.at(-1) ?? {};
  if (!approval?.declined) return null;
  const detail = [hold?.detail, `Declined by ${approval.author}.`, approval.message].filter(Boolean).join(' ');
  return { status: 'fail', reason: hold?.reason === 'stalled' ? 'stalled' : 'declined', detail };
}
