import { ALPHA } from './rates.js';
import { studentQuantile } from './student.js';

const POWER = 0.8;

/** The fewest cells that can be significant: if all of n favour one arm, p is 2 / 2^n. */
export const cellsNeeded = (comparisons: number): number => Math.ceil(1 + Math.log2(Math.max(1, comparisons) / ALPHA));

/**
 * About how large a gap between two rates the design detects four times in five, as a share.
 * Null if no result could be significant.
 */
export function detectableGap(cells: number, repeats: number, comparisons: number): number | null {
  const needed = cellsNeeded(comparisons);
  if (cells < needed) return null;
  const alpha = ALPHA / Math.max(1, comparisons);
  const errors = studentQuantile(1 - alpha / 2, cells - 1) + studentQuantile(POWER, cells - 1);
  // Rates of 0.5 ± gap/2 are the noisiest case, and give a cell's difference a variance of (1 - gap²) / (2 × repeats).
  const ratio = errors ** 2 / (2 * repeats * cells);
  const throughNoise = Math.sqrt(ratio / (1 + ratio));
  // If the gap lies in whole cells that only one arm solves, repeats add nothing: enough cells must differ.
  return Math.max(throughNoise, needed / cells);
}
