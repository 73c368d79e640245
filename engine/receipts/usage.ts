import type { Usage } from './data.js';

const KEYS = ['input', 'cacheRead', 'cacheWrite', 'output', 'cost'] as const;

/** Adds what is known. `partial` says that some part of a known sum was not. */
export function addUsage(list: Usage[]): { usage: Usage | null; partial: boolean } {
  const usage: Usage = { input: null, cacheRead: null, cacheWrite: null, output: null, cost: null };
  let partial = false;
  for (const key of KEYS) {
    const known = list.flatMap((part) => part[key] ?? []);
    if (known.length === 0) continue;
    usage[key] = known.reduce((sum, value) => sum + value, 0);
    partial ||= known.length < list.length;
  }
  return { usage: list.length > 0 ? usage : null, partial };
}
