import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';

const Text = Type.String();

export const LEVELS = ['MUST', 'SHOULD', 'COULD'] as const;
export const MARKS = ['met', 'partial', 'unmet', 'excluded'] as const;
export const OWNERS = ['lead', 'owner', 'infra', 'harness'] as const;

export const Item = Closed({
  id: Text,
  level: OneOf(LEVELS),
  text: Text,
  cell: Type.Optional(Type.String({ description: 'The only cell that it applies to.' })),
});
export type Item = Static<typeof Item>;

export const Mark = Closed({
  id: Text,
  mark: OneOf(MARKS),
  evidence: Type.String({ description: 'For an exclusion, its reason.' }),
  cause: Nullable(Text, { description: 'The root cause. Null if none was given.' }),
});
export type Mark = Static<typeof Mark>;

export const Period = Closed({ from: Text, to: Text, owner: OneOf(OWNERS), note: Text });
export type Period = Static<typeof Period>;

export const Sheets = Closed(
  { checklists: MapOf(Type.Array(Item)), marks: MapOf(Type.Array(Mark)), journals: MapOf(Type.Array(Period)) },
  { description: "The study's tables as they were read when the run was sealed, by input." },
);
export type Sheets = Static<typeof Sheets>;

/** A row of a table, with each value under the name of its column. */
export interface Row<C extends string = string> {
  line: number;
  values: Record<C, string>;
}

/** Takes what is wrong with a line of a sheet. */
export type Complain = (line: number, message: string, remedy: string) => void;
