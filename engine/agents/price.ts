import type { Usage } from '../receipts/data.js';
import type { Price } from '../spec/types.js';

/** Null if a bucket is unknown. A cache bucket with no price of its own costs as much as input. */
export function costAt(price: Price, { input, cacheRead, cacheWrite, output }: Usage): number | null {
  if (input === null || cacheRead === null || cacheWrite === null || output === null) return null;
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (input * price.input + cached + output * price.output) / 1e6;
}
