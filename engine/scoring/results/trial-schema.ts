import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable } from '../../base/shape.js';
import { Counts } from '../../checks/types.js';
import { Worker } from '../../receipts/assignments.js';
import { Claim } from '../../receipts/claims.js';
import {
  AnyJson,
  CheckSummary,
  CollectedTable,
  Delivery,
  Footprint,
  Metrics,
  StepResult,
} from '../../receipts/data.js';
import { ReviewRound } from '../../receipts/events.js';
import { Likeness, Proof, Reach } from '../../receipts/isolation.js';
import { TrialOutcome } from '../../receipts/judgement.js';
import { Conformance, Score, TimeUse } from '../framework/schema.js';
import { metered, Oversight } from '../usage.js';
import { amount, count, Text, Texts, texts } from './fields.js';
import { JournalEntry } from './journal.js';
import { Moment } from './timeline.js';

export const RoundResult = Closed({ step: Type.String(), ...ReviewRound.properties });
export type RoundResult = Static<typeof RoundResult>;

const ending = { outcome: TrialOutcome, reason: Nullable(Text), detail: Nullable(Text) };
const seconds = amount('Charged time. Null for work done elsewhere, and for an attempt that was cut short unseen.');

const workers = Type.Array(Worker, { description: 'On a queue: the one that did the work, then any that graded it.' });

export const AttemptResult = Closed({ ...ending, dir: Text, seconds, ...metered, workers });
export type AttemptResult = Static<typeof AttemptResult>;

const StepSummary = Closed({
  name: Text,
  uses: Text,
  status: Nullable(StepResult.properties.status, { description: 'Null if it has not ended.' }),
  reason: Nullable(Text),
  detail: Nullable(Text),
  data: AnyJson,
  metrics: Metrics,
});

export const TrialResult = Closed(
  {
    cell: Text,
    arm: Text,
    repeat: Type.Integer({ minimum: 1 }),
    ...ending,
    flags: Texts,
    delivered: Type.Array(Delivery, { description: "The arm's instruction files, skills and MCP servers." }),
    reusedFrom: Nullable(Text, { description: 'The id of the run that did the work. Null: this one.' }),
    dir: Nullable(Text, { description: 'Relative to the root. Null before the first attempt.' }),
    seconds,
    turns: count("The arm's own turns."),
    ...metered,
    oversight: Oversight,
    attempts: Type.Array(AttemptResult),
    checks: MapOf(Counts),
    checkDetails: MapOf(Type.Omit(CheckSummary, ['counts'])),
    changed: Nullable(Texts, { description: 'Paths in the full diff. Null if nothing was captured.' }),
    footprint: Nullable(Closed({ ...Footprint.properties, oracle: Nullable(Footprint) }), {
      description: "The files and lines that the source diff changes, and that the oracle's does.",
    }),
    protected: texts('Changed paths that were left out of the source diff.'),
    notes: texts('What could not be kept, analysed or measured.'),
    steps: Type.Array(StepSummary),
    claims: Type.Array(Claim, { description: 'Oldest first.' }),
    reviews: Type.Array(RoundResult, { description: 'The round record. It is never scored.' }),
    journal: Type.Array(JournalEntry, { description: 'Of every attempt.' }),
    proof: Nullable(Proof, { description: 'Made inside the sandbox before the agent started. Null without one.' }),
    reaches: Type.Array(Closed({ attempt: Type.Integer(), ...Reach.properties }), { description: 'Of every attempt.' }),
    moreReaches: count('Reaches beyond those listed. The transcripts have them.'),
    timeline: Type.Array(Moment),
    identity: Type.Array(Likeness, { description: "Files whose added lines resemble another solution's." }),
    metrics: Metrics,
    estimates: texts('The metrics that are estimates.'),
    unfilled: texts('The metrics that the study declares unfilled.'),
    time: Nullable(TimeUse, { description: 'Null if the study has no `scoring` and the commits have no long gap.' }),
    checklists: Type.Array(Conformance),
    tables: Type.Array(CollectedTable),
    score: Nullable(Score, { description: 'Null without `scoring`, and for a trial that is not finished.' }),
  },
  { description: 'All but `attempts` describes the last attempt.' },
);
export type TrialResult = Static<typeof TrialResult>;
