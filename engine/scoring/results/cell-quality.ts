import { type Static, Type } from '@sinclair/typebox';
import { isRecord, type Json } from '../../base/json.js';
import { distinct } from '../../base/lists.js';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { listOf, oneLine, percent, plural } from '../../base/text.js';
import { type CellState, type RunState, trialKey } from '../../receipts/state.js';
import { count, Text, texts } from './fields.js';
import type { TrialResult } from './trial-schema.js';

/* Whether a cell's tests are strong and its prompt is fair, and what else about it deserves a look. */

const Strength = Closed({
  mutants: count('Wrong variants of the oracle that were built and run.'),
  killed: count('Those that the tests caught.'),
  survivors: Type.Array(Closed({ file: Text, line: Type.Integer(), diff: Text }), {
    description: 'Those that pass. One may behave exactly as the oracle does.',
  }),
});
type Strength = Static<typeof Strength>;

const KINDS = ['name', 'path', 'text', 'number'] as const;
const Unstated = Closed({ kind: OneOf(KINDS), text: Text });
type Unstated = Static<typeof Unstated>;

const Concern = Closed({
  kind: OneOf(['unstated', 'weak-tests', 'same-failure', 'small-pass', 'not-measured']),
  detail: Text,
});
export type Concern = Static<typeof Concern>;

export const CellQuality = Closed({
  strength: Nullable(Strength, { description: 'Null if not measured.' }),
  unstated: Nullable(Type.Array(Unstated), {
    description: 'What the tests demand that neither the prompt nor base gives. Null if not measured.',
  }),
  concerns: Type.Array(Concern, { description: 'Why an admitted cell deserves a look.' }),
});
export type CellQuality = Static<typeof CellQuality>;

export const SoundCells = Closed({
  cells: texts('The admitted cells with strong tests and a fair prompt, as far as the study measures each.'),
  stands: Nullable(Type.Boolean(), { description: 'They alone show the same. Null if all cells show nothing.' }),
  answer: Type.String({ description: 'The same in words.' }),
});
export type SoundCells = Static<typeof SoundCells>;

/** Tests are strong if they catch this share of the wrong variants. It is below 1 because some variants are equivalent. */
const STRONG = 0.8;
const isStrong = (strength: Strength | null): boolean => !!strength && strength.killed >= STRONG * strength.mutants;

const isStrength = (value: unknown): value is Strength =>
  isRecord(value) &&
  Number.isInteger(value.mutants) &&
  Number.isInteger(value.killed) &&
  Array.isArray(value.survivors);
const isUnstated = (value: unknown): value is Unstated[] =>
  Array.isArray(value) && value.every((item) => isRecord(item) && KINDS.some((kind) => kind === item.kind));

/** Any gate can report these, under the same keys of its `data`. */
export function qualityOf(cell: CellState | undefined): CellQuality {
  const reports = Object.values(cell?.steps ?? {})
    .map(({ result }) => result?.data)
    .filter((data): data is Record<string, Json> => isRecord(data) && ('strength' in data || 'unstated' in data));
  const strength = reports.map((data): unknown => data.strength).findLast(isStrength) ?? null;
  const unstated = reports.map((data): unknown => data.unstated).findLast(isUnstated) ?? null;
  const concerns: Concern[] = [];
  if (unstated?.length) {
    const details = listOf(unstated.map(({ kind, text }) => `the ${kind} "${oneLine(text, 100)}"`));
    concerns.push({
      kind: 'unstated',
      detail: `The tests demand ${details}, which neither the prompt nor base gives.`,
    });
  }
  if (strength && !isStrong(strength)) {
    const places = listOf(distinct(strength.survivors.map(({ file, line }) => `${file}:${line}`)), 2);
    const caught = `${strength.killed} of ${plural(strength.mutants, 'wrong variant')}`;
    concerns.push({
      kind: 'weak-tests',
      detail: `The tests catch ${caught} of the oracle, and miss changes to ${places}.`,
    });
  }
  for (const note of reports.flatMap(({ notes }) => (Array.isArray(notes) ? notes : []))) {
    concerns.push({ kind: 'not-measured', detail: String(note) });
  }
  return { strength, unstated, concerns: cell?.admission?.admitted ? concerns : [] };
}

function sameFailure(trials: TrialResult[]): Concern[] {
  const graded = trials.filter(({ outcome }) => outcome === 'passed' || outcome === 'failed');
  const failures = graded.map(({ checkDetails }) => checkDetails.acceptance?.failing ?? []);
  const arms = new Set(graded.map(({ arm }) => arm)).size;
  const shared = failures[0]?.filter(({ id }) => failures.every((own) => own.some((test) => test.id === id))) ?? [];
  if (arms < 2 || shared.length === 0) return [];
  const tests = shared.map(({ id }) => `"${oneLine(id, 100)}"`);
  const detail = `All ${arms} arms failed ${listOf(tests, 2)}. Check that the prompt asks for what is tested there.`;
  return [{ kind: 'same-failure', detail }];
}

/** A pass is small if the oracle changes at least so many lines, and the pass at most this share of that. */
const SMALL = { oracleLines: 10, share: 0.25 };

function smallPass(trials: TrialResult[], state: RunState): Concern[] {
  const [smallest] = trials
    .flatMap((trial) => {
      const lines = state.trials.get(trialKey(trial))?.attempts.at(-1)?.verdict?.lines;
      const isSmall = lines && lines.oracle >= SMALL.oracleLines && lines.work <= SMALL.share * lines.oracle;
      return trial.outcome === 'passed' && isSmall ? [{ ...lines, arm: trial.arm }] : [];
    })
    .sort((a, b) => a.work - b.work);
  if (!smallest) return [];
  const sizes = `${plural(smallest.work, 'changed line')} of code, where the oracle has ${smallest.oracle}`;
  const detail = `${smallest.arm} passed with ${sizes}. The tests may cover only a part of the task.`;
  return [{ kind: 'small-pass', detail }];
}

/** What the trials of a cell's arms, without the controls, say about the cell. */
export const concernsAfter = (trials: TrialResult[], state: RunState): Concern[] => [
  ...sameFailure(trials),
  ...smallPass(trials, state),
];

/** The part of the results that says what a run concludes. */
interface Conclusion {
  cells: (CellQuality & { id: string; admitted: boolean | null })[];
  decision: { verdict: string; arm: string | null } | null;
  comparisons: { a: string; b: string; better: string | null }[];
}

function claimsOf({ decision, comparisons }: Conclusion): string[] {
  if (decision) return decision.arm === null ? [] : [`${decision.arm} is the arm to use`];
  return comparisons.flatMap(({ a, b, better }) => (better ? `${better} is better than ${better === a ? b : a}` : []));
}

/** Whether the conclusion holds on the strong and fair cells alone. `concludeFrom` works it out again for some cells. */
export function soundCellsOf(all: Conclusion, concludeFrom: (cells: string[]) => Conclusion): SoundCells | null {
  const admitted = all.cells.filter((cell) => cell.admitted);
  const [hasStrength, hasFairness] = (['strength', 'unstated'] as const).map((key) =>
    admitted.some((cell) => cell[key]),
  );
  if (!hasStrength && !hasFairness) return null;
  const cells = admitted
    .filter(
      ({ strength, unstated }) => (!hasStrength || isStrong(strength)) && (!hasFairness || unstated?.length === 0),
    )
    .map(({ id }) => id);
  const qualities = [
    ...(hasStrength ? [`tests that catch at least ${percent(STRONG)} of the wrong variants`] : []),
    ...(hasFairness ? ['a prompt that gives what the tests demand'] : []),
  ];
  const counted = `${cells.length} of ${plural(admitted.length, 'cell')} ${cells.length === 1 ? 'has' : 'have'} ${qualities.join(', and ')}.`;
  const claims = claimsOf(all);
  if (claims.length === 0) return { cells, stands: null, answer: counted };
  if (cells.length === admitted.length) return { cells, stands: true, answer: counted };
  const kept = cells.length > 0 ? claimsOf(concludeFrom(cells)) : [];
  const lost = claims.filter((claim) => !kept.includes(claim));
  const verdict =
    lost.length === 0
      ? 'The conclusion stands on those alone.'
      : `The conclusion needs the other cells too: without them it is not shown that ${listOf(lost, 2)}.`;
  return { cells, stands: lost.length === 0, answer: `${counted} ${verdict}` };
}
