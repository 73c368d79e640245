import { unmet } from '../base/refusal.js';
import { now } from '../base/time.js';
import { settleInbox, submit } from '../receipts/inbox.js';
import type { Entry } from '../receipts/receipt.js';
import { isHeld, type TrialId, trialIdOf } from '../receipts/state.js';
import { openRoot, publish } from '../run/root.js';
import { currentUser, isChosen } from './request.js';

/** Whichever of cell, arm and repeat is left out matches every held trial. */
export interface ApproveRequest extends Partial<TrialId> {
  /** Sent to the agent as its next prompt. */
  message?: string;
  author?: string;
  /** Ends the trials as failed instead. `message` is then only the reason. */
  decline?: boolean;
}

export async function approveHolds(root: string, request: ApproveRequest): Promise<TrialId[]> {
  await settleInbox(root, publish);
  const { state } = openRoot(root);
  const declined = request.decline ? { declined: true as const } : {};
  const data = { author: request.author ?? currentUser(), message: request.message ?? null, ...declined };
  const entries = [...state.trials.values()].flatMap((trial): (Entry & TrialId)[] => {
    const last = trial.attempts.at(-1);
    if (!isChosen(request, trial) || !last || !isHeld(last)) return [];
    const step = Object.keys(last.steps).find((name) => last.steps[name]?.result?.status === 'hold') ?? null;
    return [{ type: 'approved', at: now(), ...trialIdOf(trial), attempt: last.attempt, step, data }];
  });
  if (entries.length === 0)
    throw unmet('No trial that matches is held.', `"fairtrial status ${root}" lists the held ones.`);
  await submit(root, entries, publish);
  return entries.map(trialIdOf);
}
