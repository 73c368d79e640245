import { type Static, Type } from '@sinclair/typebox';
import { Closed, OneOf } from '../../base/shape.js';
import { SeatFor } from './arm.js';
import { Count, Either, InputFileSchema, Name, Named, Quantity, Text, TextList, Timeout } from './values.js';

const { Optional } = Type;

const Globs = (description: string) => Either(Text(description), TextList(description, { minItems: 1 }));

export const MetricSchema = Closed({
  usage: Optional(OneOf(['tokens', 'cost', 'calls'], { description: "What to add up of the arm's calls to models." })),
  model: Optional(Globs('Only calls to these models, such as "claude-*".')),
  role: Optional(Globs('Only calls in these roles, such as lead or subagent.')),
  phases: Optional(Type.Array(Name(), { minItems: 1, description: 'Only calls in the phases of these names.' })),
  run: Optional(Text('A command that prints one number. It runs on the graded tree.')),
  timeout: Optional(Timeout('For "run". Default: 10m.')),
});
export type Metric = Static<typeof MetricSchema>;

const CriterionSchema = Closed({
  points: Type.Number({ exclusiveMinimum: 0, description: 'What the best possible work earns.' }),
  label: Optional(Text('Shown in reports.')),
  checklist: Optional(InputFileSchema({ description: 'Items with an id, a level and a text: CSV, YAML or Markdown.' })),
  check: Optional(Name({ description: 'All of the points if this check is green, and none if it is red.' })),
  claim: Optional(TextList("All of the points if the arm's claim about these checks was true.", { minItems: 1 })),
  judged: Optional(Text('What a person awards the points for.')),
  metric: Optional(Text('A metric of the trial. It needs "reference", or "best" and "worst".')),
  reference: Optional(Quantity({ exclusiveMinimum: 0, description: 'Earns points × min(1, reference / value).' })),
  best: Optional(Quantity({ description: 'The value that earns all of the points.' })),
  worst: Optional(Quantity({ description: 'The value that earns none.' })),
});
export type Criterion = Static<typeof CriterionSchema>;

export const ScoringSchema = Closed(
  {
    total: Optional(Type.Number({ exclusiveMinimum: 0, description: 'The points must add up to it. Default: 100.' })),
    idle: Optional(Timeout('A longer gap between two commits is not active time. Default: 45m.')),
    categories: Named(Named(CriterionSchema, { minProperties: 1 }), {
      minProperties: 1,
      description: 'The criteria, by category and then by id.',
    }),
    hide: Optional(TextList("Globs of the arms' own records. Judges see them as they were at base.")),
    judges: Optional(
      Closed(
        {
          scorer: Optional(SeatFor('Marks the checklist items that have no mark.')),
          adjudicator: Optional(SeatFor("Verifies the scorer's marks, and may change them.")),
          slice: Optional(Count('Checklist items in one question to a judge. Default: 40.')),
        },
        { description: 'Agents that mark checklists without knowing the arm.' },
      ),
    ),
  },
  { description: 'Gives each trial points.' },
);
export type AuthoredScoring = Static<typeof ScoringSchema>;

export const StatementSchema = Closed({
  kind: OneOf(['withdraw', 'retract', 'caveat', 'verdict'], { description: 'What the amendment does.' }),
  text: Text('The earlier run that is withdrawn, the statement that is retracted, the caveat or the verdict.'),
  arm: Optional(Text('For a withdrawal: the recorded arm that holds that run. It is shown, and does not count.')),
  author: Text('Who made it.'),
  reason: Text('Why.'),
});
export type Statement = Static<typeof StatementSchema>;
