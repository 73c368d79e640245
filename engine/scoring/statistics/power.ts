import { ALPHA, sum } from './rates.js';
import { type DecisionRule, levelOf, RateVerdict } from './sequential.js';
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

/** A sequential test needs about this many times the cells of one that is read only once. */
const SEQUENTIAL_COST = 1.2;

/** About how many planned cells show, four times in five, a mean of `gap` in values that vary as these do. */
export function cellsToShow(values: readonly number[], gap: number, level: number): number {
  const centre = sum(values) / Math.max(1, values.length);
  // As in `paddedInterval`, a few cells that agree must not look certain.
  const variance = (sum(values.map((value) => (value - centre) ** 2)) + 1) / (values.length + 1);
  const errors = studentQuantile(1 - level, 1000) + studentQuantile(POWER, 1000);
  return Math.ceil((SEQUENTIAL_COST * errors ** 2 * (variance + gap ** 2)) / gap ** 2);
}

/** What a design is likely to find if a challenger's true rate is `gap` above the baseline's. */
export interface Chances {
  gap: number;
  /** That it meets the goal. */
  adopt: number;
  /** That it is shown to be worse. */
  keep: number;
  open: number;
  /** The mean number of cells until the rule stops. */
  cells: number;
  /** The same for the baseline, which runs until every challenger has stopped. */
  baselineCells: number;
}

/*
 * The simulated cells resemble published results of real agents. Both arms pass, or both fail, most of them. The rest
 * can go either way, and hold the whole gap. On some of those, all the repeats of an arm end alike.
 */
const CONTESTED = 0.4;
const REPEATS_AGREE = 0.35;
/** Simulated trials of one arm for each gap, which bounds the time that this takes. */
const SIMULATED_TRIALS = 500_000;

/** Mulberry32, so that the same design always gets the same figures. */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** Returns a function that draws the challenger's rate minus the baseline's on one cell. */
function simulatedCells(gap: number, repeats: number): () => number {
  const random = seededRandom(1);
  const contested = Math.min(1, CONTESTED + Math.abs(gap) * 0.6);
  const rateAt = (chance: number) => {
    const tries = random() < REPEATS_AGREE ? 1 : repeats;
    let passed = 0;
    for (let repeat = 0; repeat < tries; repeat++) passed += Number(random() < chance);
    return passed / tries;
  };
  const lead = gap / contested / 2;
  return () => (random() < contested ? rateAt(0.5 + lead) - rateAt(0.5 - lead) : 0);
}

/** Runs the rule itself on simulated cells. `running` is the number of challengers that the run has. */
export function chancesAt(gap: number, rule: DecisionRule, repeats: number, running = 1): Chances {
  const draw = simulatedCells(gap, repeats);
  const runs = Math.max(100, Math.min(2000, Math.round(SIMULATED_TRIALS / (rule.cells * repeats))));
  const ended = Array.from({ length: runs }, () => {
    const rates = new RateVerdict(rule);
    let cells = 0;
    for (; cells < rule.cells && rates.verdict === 'open'; cells++) rates.take(draw());
    return { verdict: rates.verdict, cells };
  });
  const shareOf = (wanted: string) => ended.filter(({ verdict }) => verdict === wanted).length / runs;
  const sizes = ended.map(({ cells }) => cells).sort((a, b) => a - b);
  const longestOf = (count: number) =>
    sum(sizes.map((cells, rank) => cells * (((rank + 1) / runs) ** count - (rank / runs) ** count)));
  return {
    gap,
    ...{ adopt: shareOf(rule.goal), keep: shareOf('worse'), open: shareOf('open') },
    ...{ cells: longestOf(1), baselineCells: longestOf(running) },
  };
}

/** About how many planned cells adopt, four times in five, a challenger whose true rate is `gap` above the baseline's. */
export function cellsToAdopt(gap: number, rule: Omit<DecisionRule, 'cells'>, repeats: number): number {
  const values = Array.from({ length: 2000 }, simulatedCells(gap, repeats));
  return Number(cellsToShow(values, gap + (rule.margin ?? 0), levelOf(rule)).toPrecision(2));
}
