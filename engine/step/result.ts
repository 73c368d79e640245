import { isRecord } from '../base/json.js';
import type { StepResult } from '../receipts/data.js';

type Extras = Pick<StepResult, 'data' | 'metrics' | 'flags'>;

export const ok = (data?: StepResult['data'], extras: Omit<Extras, 'data'> = {}): StepResult => ({
  status: 'ok',
  data,
  ...extras,
});

const ending =
  (status: StepResult['status']) =>
  (reason: string, detail?: string, extras: Extras = {}): StepResult => ({ status, reason, detail, ...extras });

/** A gate refuses the cell. */
export const reject = ending('reject');
/** The agent's doing: it counts in the rate. */
export const fail = ending('fail');
/** Not the agent's doing: it is retried, and stays out of the rate. */
export const fault = ending('fault');
/** The trial waits for `fairtrial approve`. With a `page`, the engine tells a person. */
export const hold = (reason: string, detail?: string, extras: Extras & Pick<StepResult, 'page'> = {}): StepResult =>
  ending('hold')(reason, detail, extras);

const STATUSES = ['ok', 'reject', 'fail', 'fault', 'hold'];
const text = (value: unknown) => (typeof value === 'string' ? value : undefined);

/** What a step returned, as plain JSON of the right shape. Throws if it cannot be read as a result. */
export function toResult(value: unknown): StepResult {
  if (!isRecord(value) || !STATUSES.includes(value.status as string)) {
    throw new Error(`it must return { status }, with one of ${STATUSES.join(', ')}`);
  }
  const metrics = isRecord(value.metrics) ? value.metrics : undefined;
  const odd = Object.entries(metrics ?? {}).find(([, amount]) => amount !== null && typeof amount !== 'number');
  if (odd) throw new Error(`its metric "${odd[0]}" is neither a number nor null`);
  const flags = Array.isArray(value.flags) ? value.flags.map(String) : undefined;
  const words = { reason: text(value.reason), detail: text(value.detail), resetsAt: text(value.resetsAt) };
  const page = isRecord(value.page) ? { run: text(value.page.run), url: text(value.page.url) } : undefined;
  return JSON.parse(JSON.stringify({ status: value.status, ...words, data: value.data, metrics, flags, page }));
}
