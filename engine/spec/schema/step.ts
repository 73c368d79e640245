import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../../base/shape.js';
import { Name, Text } from './values.js';

const { Optional } = Type;

export const StepSchema = Closed({
  name: Optional(Name({ description: 'Its name in receipts and reports. Default: what it uses.' })),
  uses: Optional(Text('A built-in step, or ./path of a pinned module.')),
  run: Optional(Text('A shell command, in place of "uses".')),
  with: Optional(Type.Unsafe<Record<string, unknown>>({ type: 'object', description: "The step's options." })),
});

export type AuthoredStep = Static<typeof StepSchema>;
