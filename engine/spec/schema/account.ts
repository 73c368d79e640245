import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, OneOf } from '../../base/shape.js';
import { Either, InputFileSchema, OrNull, Quantity, Text } from './values.js';

const { Optional } = Type;

const estimate = Optional(Type.Boolean({ description: 'It is marked as an estimate wherever it shows.' }));

const AwardSchema = Closed({
  points: Type.Number({ minimum: 0, description: "Up to the criterion's points." }),
  reason: Text('Why it earns them.'),
  estimate,
});

const MetricSchema = OrNull(
  Either(Quantity(), Closed({ value: Quantity({ description: 'A number, a duration or a count.' }), estimate })),
);

/** What the study's author knows of recorded work, besides its code. */
export const accountKeys = {
  claim: Optional(OneOf(['green', 'red'], { description: 'What the recorded agent said of its checks.' })),
  marks: Optional(InputFileSchema({ description: 'Checklist marks: id, mark, note and cause.' })),
  journal: Optional(InputFileSchema({ description: 'Whose time each gap was: from, to, owner and note.' })),
  awards: Optional(MapOf(AwardSchema, { description: 'Points for judged criteria, by id.' })),
  metrics: Optional(MapOf(MetricSchema, { description: 'Values by name, or null if unknown.' })),
};

const AccountSchema = Closed(accountKeys);
export type Account = Static<typeof AccountSchema>;
