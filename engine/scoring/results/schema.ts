import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';
import { AnyJson, TablePrice } from '../../receipts/data.js';
import { Decision } from '../decision/result.js';
import { Framework, SeatResult } from '../framework/schema.js';
import { AmendmentResult } from './amendments.js';
import { ArmResult } from './arms.js';
import { SoundCells } from './cell-quality.js';
import { CellResult } from './cells.js';
import { ComparisonResult } from './comparisons.js';
import { flag, Text, Texts, texts } from './fields.js';
import { ParentResult } from './parent.js';
import { IsolationResult, RunFacts } from './run.js';
import { TagResult } from './tags.js';
import { TrialResult } from './trial-schema.js';

export const Reviewer = Closed({ step: Type.String(), seat: Type.String(), ...SeatResult.properties });

export const resultsSchema = () =>
  Closed(
    {
      version: Type.Literal(1),
      study: Closed({ name: Text, digest: Text }),
      question: Nullable(Text),
      answer: Type.String({ description: 'What the run found, in words.' }),
      decision: Nullable(Decision, { description: 'Null without `decide`.' }),
      stoppedEarly: flag('Some trials are unneeded. Then every interval is sequential, and there is no p.'),
      soundCells: Nullable(SoundCells, { description: 'Null if no gate measured strength or fairness.' }),
      caveats: texts('What limits the answer, starting with `isolation.caveats`.'),
      status: OneOf(['complete', 'incomplete', 'withdrawn']),
      isolation: IsolationResult,
      run: RunFacts,
      prices: Type.Array(TablePrice, { description: 'The list prices that were used, in dollars per million tokens.' }),
      lowestTier: flag('Some requests were known only in sum, and so were priced at the lowest tier.'),
      pins: MapOf(Text, { description: 'Input -> SHA-256.' }),
      cells: Type.Array(CellResult),
      trials: Type.Array(TrialResult),
      arms: MapOf(ArmResult),
      vary: Nullable(Texts),
      armDifferences: Type.Array(Closed({ key: Text, values: MapOf(AnyJson) }), {
        description: 'Every setting in which the arms differ. Empty if the study has `vary`.',
      }),
      comparisons: Type.Array(ComparisonResult),
      tags: Type.Array(TagResult),
      scoring: Nullable(Framework, { description: 'Null if the study has none.' }),
      reviewers: Type.Array(Reviewer, { description: 'The seats of the `review` phases.' }),
      amendments: Type.Array(AmendmentResult),
      parent: Nullable(ParentResult, { description: 'Null unless this run is a regrade.' }),
    },
    { title: 'fairtrial results', description: 'In every field, null means unknown unless it says otherwise.' },
  );

export type Results = Static<ReturnType<typeof resultsSchema>>;

/** What was measured, before it is put into words. */
export type Findings = Omit<Results, 'answer' | 'caveats'>;
