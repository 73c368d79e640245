import type { Happening } from './adapter.js';
import { amount, dateOf, type Fields, text } from './fields.js';
import type { Call } from './usage.js';

/* The events that a user's own command writes to `$TRIAL_EVENTS`. A transcript has the same form. */

const LONGEST_NAME = 200;
const nameIn = (value: unknown): string | undefined => text(value)?.trim().slice(0, LONGEST_NAME) || undefined;

function callIn(line: Fields): Call {
  // The buckets are disjoint, so a line that gives its input and no cache bucket has put it all in `input`.
  const cached = (value: unknown) => (value === undefined && amount(line.input) !== null ? 0 : amount(value));
  return {
    input: amount(line.input),
    cacheRead: cached(line.cacheRead),
    cacheWrite: cached(line.cacheWrite),
    output: amount(line.output),
    cost: amount(line.cost),
    model: nameIn(line.model),
    role: nameIn(line.role),
    summed: line.summed === true || undefined,
  };
}

/** Null if the line is no event. */
export function eventIn(line: Fields): Happening | null {
  const [type, at, words] = [line.type, dateOf(text(line.at)), text(line.text)];
  if (type === 'usage') return { type, at, ...callIn(line) };
  if (type === 'tool' && typeof line.command === 'string') {
    const paths = Array.isArray(line.paths) ? line.paths.flatMap((path) => text(path) ?? []) : undefined;
    const result = { output: text(line.output) ?? null, failed: line.failed === true || undefined };
    return {
      type,
      at,
      tool: nameIn(line.tool) ?? 'shell',
      command: line.command,
      cwd: text(line.cwd),
      paths,
      ...result,
    };
  }
  if (type === 'fault')
    return { type, at, reason: nameIn(line.reason) ?? 'provider', text: text(line.detail) ?? words };
  if (type === 'refusal' && typeof line.host === 'string') {
    return { type, at, host: line.host, routine: line.routine === true || undefined };
  }
  if (words === undefined) return null;
  if (type === 'prompt') return { type, at, kind: nameIn(line.kind) ?? 'prompt', text: words };
  return type === 'reply' || type === 'notice' ? { type, at, text: words } : null;
}
