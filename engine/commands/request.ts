import { userInfo } from 'node:os';
import { invalid, orNull } from '../base/refusal.js';
import { listOf } from '../base/text.js';
import { type TrialId, trialKey } from '../receipts/state.js';

/* What the commands that act on a root's trials share: who asks, and which trials are meant. */

/** Who acts, when a command is not told. */
export const currentUser = (): string => orNull(() => userInfo())?.username ?? 'unknown';

export const TRIAL_KEYS = ['cell', 'arm', 'repeat'] as const;

/** Whichever of cell, arm and repeat is left out matches every trial. */
export const isChosen = (wanted: Partial<TrialId>, id: TrialId): boolean =>
  TRIAL_KEYS.every((key) => (wanted[key] ?? id[key]) === id[key]);

/** The one trial in a list that is not empty. Several are refused, with the flags that would tell them apart. */
export function onlyOne<T extends TrialId>(trials: T[]): T {
  const [first, another] = trials;
  if (first && !another) return first;
  const flags = TRIAL_KEYS.filter((key) => trials.some((trial) => trial[key] !== first?.[key])).map(
    (key) => `--${key}`,
  );
  throw invalid(`Several trials match: ${listOf(trials.map(trialKey))}.`, `Choose one with ${listOf(flags)}.`);
}
