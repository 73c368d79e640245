import type { Amendment } from './judgement.js';

export type DatedAmendment = Amendment & { at: string };

/** What a run's or a trial's state holds. */
interface Amended {
  amendments?: DatedAmendment[];
}

/** The amendments that were not retracted, oldest first. */
export function inForce(amended: Amended | undefined): DatedAmendment[] {
  const all = amended?.amendments ?? [];
  return all.filter(({ id }) => !all.some(({ retracts }) => retracts === id));
}

/** The amendment that withdraws this run or trial. One with `text` is about some earlier run. */
export const withdrawalOf = (amended: Amended | undefined): DatedAmendment | undefined =>
  inForce(amended).find(({ kind, text }) => kind === 'withdraw' && text === undefined);
