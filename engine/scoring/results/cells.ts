import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable } from '../../base/shape.js';
import type { Admission } from '../../receipts/data.js';
import type { Cell } from '../../spec/types.js';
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

export function cellResult(cell: Cell, admission: Admission | null): CellResult {
  const namedOracle = typeof cell.oracle === 'string' ? cell.oracle : (cell.oracle?.file ?? null);
  return {
    id: cell.id,
    admitted: admission?.admitted ?? null,
    reason: admission?.reason ?? null,
    failToPass: admission?.failToPass ?? [],
    passToPass: admission?.passToPass ?? [],
    detail: admission?.detail ?? null,
    tolerated: admission?.tolerated ?? [],
    tests: admission?.tests ?? [],
    base: admission?.base ?? cell.base,
    oracle: admission?.oracle ?? namedOracle,
    tags: cell.tags,
    caveats: admission?.caveats ?? [],
    dir: admission?.dir ?? null,
  };
}
