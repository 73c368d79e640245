import { isRecord, type Json } from '../base/json.js';

/* What `await-quiescence` saw. It is that step's `data`, in its receipt and in the results. */

/** An item of a probe's list, as it was last seen. */
export type Observation = {
  probe: string;
  id: string;
  /** `unused` is a worker that waits for its first task, and `unharvested` a result that nobody has taken. */
  state: 'busy' | 'blocked' | 'settled' | 'unused' | 'unharvested';
  /** The probe's own word, or null if it has no `status` rule. */
  status: string | null;
  /** It was in the probe's last list. */
  listed: boolean;
  /** Seconds from the job's start. */
  firstSeen: number;
  lastSeen: number;
  /** The fields that ever differed from the probe's `expect`. */
  unexpected: string[];
  item: Json;
};

export type JobRecord = {
  firstTurnTime: number | null;
  /** Null unless the job went quiet with nothing blocked. */
  jobTime: number | null;
  /** When observation ended, in seconds from the job's start. */
  observedUntil: number;
  dispatched: boolean;
  /** Names, as `probe/id`, at the last look. `unharvested` is null if no probe lists them. */
  busy: string[];
  blocked: string[];
  unharvested: string[] | null;
  /** Looks that failed and were made again. */
  rereads: number;
  observations: Observation[];
  /** Observations beyond those listed. The step's `observations.json` has them all. */
  moreObservations: number;
};

/** Any step whose `data` has this form is shown as an observed job. */
export const isJobRecord = (data: Json | undefined): data is JobRecord =>
  isRecord(data) && 'observedUntil' in data && [data.observations, data.busy, data.blocked].every(Array.isArray);
