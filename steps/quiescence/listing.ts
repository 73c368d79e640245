import { type Json, parseJson, valueAt } from '../../engine/base/json.js';
import { oneLine, withoutBom } from '../../engine/base/text.js';
import type { Observation } from '../../engine/receipts/job.js';
import type { Probe } from './options.js';

export type Item = Pick<Observation, 'id' | 'state' | 'status' | 'unexpected' | 'item'>;

/** A probe's items, or why they are unknown. `problem` completes "The probe NAME …". */
export type Listing = { items: Item[] } | { problem: string; text?: string };

/** A key, or keys joined by dots. */
function fieldOf(value: unknown, path: string): unknown {
  const whole = valueAt(value, path);
  return whole === undefined ? valueAt(value, ...path.split('.')) : whole;
}

const wordOf = (value: unknown): string | undefined =>
  value === undefined || (typeof value === 'object' && value !== null) ? undefined : String(value);

function idOf(item: Json, index: number, probe: Probe): string {
  const named = probe.id === undefined ? (fieldOf(item, 'id') ?? fieldOf(item, 'name')) : fieldOf(item, probe.id);
  return oneLine(wordOf(named ?? item) ?? `#${index + 1}`, 200);
}

function stateOf(status: string | null, probe: Probe): Item['state'] {
  const among = (statuses: string[] = []) => status !== null && statuses.includes(status);
  if (among(probe.blocked)) return 'blocked';
  if (among(probe.settled)) return among(probe.unused ?? ['idle']) ? 'unused' : 'settled';
  // A state that the study did not foresee is not finished work.
  return probe.unharvested ? 'unharvested' : 'busy';
}

/** Reads what a probe gave. */
export function listingOf(text: string, probe: Probe): Listing {
  const value = parseJson(withoutBom(text));
  if (value === undefined) {
    return { problem: text.trim() ? `gave text that is not JSON: ${oneLine(text, 120)}` : 'gave no text.', text };
  }
  const list = probe.path === undefined ? value : fieldOf(value, probe.path);
  if (!Array.isArray(list)) {
    const where = probe.path === undefined ? 'that is not a list' : `with no list at "${probe.path}"`;
    return { problem: `gave JSON ${where}: ${oneLine(text, 120)}`, text };
  }
  const items: Item[] = [];
  const taken = new Set<string>();
  for (const [index, item] of (list as Json[]).entries()) {
    let id = idOf(item, index, probe);
    while (taken.has(id)) id += `#${index + 1}`;
    taken.add(id);
    const status = probe.status === undefined ? null : wordOf(fieldOf(item, probe.status));
    if (status === undefined) return { problem: `gave the item ${id}, which has no "${probe.status}".`, text };
    const differing = Object.entries(probe.expect ?? {}).filter(([key, word]) => wordOf(fieldOf(item, key)) !== word);
    items.push({ id, state: stateOf(status, probe), status, unexpected: differing.map(([key]) => key), item });
  }
  return { items };
}
