import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable } from '../../base/shape.js';
import { Text, Texts, texts } from './fields.js';

export const CellResult = Closed({
  id: Text,
  admitted: Nullable(Type.Boolean(), { description: 'Null until the gates have judged it.' }),
  reason: Nullable(Text),
  failToPass: Texts,
  passToPass: Texts,
  detail: Nullable(Text),
  tolerated: texts('Tests that fail with the oracle too, and are not expected.'),
  tests: texts('The hidden test files.'),
  base: Text,
  oracle: Nullable(Text),
  tags: MapOf(Text),
  caveats: Texts,
  dir: Nullable(Text),
});
export type CellResult = Static<typeof CellResult>;
