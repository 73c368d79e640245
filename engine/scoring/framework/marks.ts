import { digestJson } from '../../base/digest.js';
import type { Marking } from '../../receipts/judgement.js';
import { accountOf, criteriaOf, type JudgeRole } from '../../spec/scoring.js';
import type { Item, Mark, Sheets } from '../../spec/sheets/types.js';
import type { InputFile, Seat, Spec } from '../../spec/types.js';
import type { Marker } from './schema.js';

export type Ruled = Mark & { by: Marker; author: string | null };

export const NO_SHEETS: Sheets = { checklists: {}, marks: {}, journals: {} };

export const itemsIn = (sheets: Sheets, { file }: InputFile, cell: string): Item[] =>
  (sheets.checklists[file] ?? []).filter((item) => (item.cell ?? cell) === cell);

/** The items of all of a cell's checklists. */
export const itemsOfCell = (spec: Spec, sheets: Sheets, cell: string): Item[] => [
  ...new Set(criteriaOf(spec).flatMap(({ checklist }) => (checklist ? itemsIn(sheets, checklist, cell) : []))),
];

const withoutSignIn = (seat: Seat | null | undefined) => seat && { ...seat, auth: null, price: null };

/** Stands for the question that a mark answers. After `regrade` or `--reuse`, a mark of another question is void. */
export function questionOf({ scoring }: Spec, role: Marking['role'], { text }: Item): string {
  const { scorer, adjudicator } = scoring?.judges ?? {};
  const judges = { person: [], scorer: [scorer], adjudicator: [scorer, adjudicator] }[role].map(withoutSignIn);
  return digestJson([text, judges, role === 'person' ? null : scoring?.hide]).slice(0, 12);
}

const RANKS: Marker[] = ['recorded', 'scorer', 'adjudicator', 'person'];

/** What one trial's tree was marked. */
export class MarkBook {
  readonly #marks = new Map<string, (Ruled & { question: string | null })[]>();

  constructor(
    private readonly spec: Spec,
    sheets: Sheets,
    trial: { cell: string; arm: string },
    private readonly markings: Marking[],
  ) {
    const arm = spec.arms[trial.arm];
    const recorded = sheets.marks[(arm && accountOf(arm, trial.cell).marks?.file) ?? ''] ?? [];
    for (const mark of recorded) this.#add({ ...mark, by: 'recorded', author: null }, null);
    for (const { role, author, asked, marks } of markings)
      for (const mark of marks) this.#add({ ...mark, by: role, author }, asked[mark.id] ?? '');
  }

  #add(mark: Ruled, question: string | null): void {
    this.#marks.set(mark.id, [...(this.#marks.get(mark.id) ?? []), { ...mark, question }]);
  }

  /** An item's marks. The last is in force: a person's over the adjudicator's over the scorer's. */
  of(item: Item): Ruled[] {
    const valid = (this.#marks.get(item.id) ?? []).filter(
      ({ by, question }) => by === 'recorded' || question === questionOf(this.spec, by, item),
    );
    const isRecorded = valid.some(({ by }) => by === 'recorded');
    return valid
      .filter(({ by }) => !isRecorded || by === 'recorded' || by === 'person')
      .map(({ question: _, ...ruled }) => ruled)
      .sort((a, b) => RANKS.indexOf(a.by) - RANKS.indexOf(b.by));
  }

  /** The marking in which this judge was asked about the item, with or without a usable reply. */
  asked(role: Marking['role'], item: Item): Marking | undefined {
    const question = questionOf(this.spec, role, item);
    return this.markings.findLast((marking) => marking.role === role && marking.asked[item.id] === question);
  }

  /** Whether the item still waits for this judge. */
  awaits(role: JudgeRole, item: Item): boolean {
    const turn = this.of(item).at(-1)?.by === (role === 'scorer' ? undefined : 'scorer');
    return turn && Boolean(this.spec.scoring?.judges[role]) && !this.asked(role, item);
  }
}
