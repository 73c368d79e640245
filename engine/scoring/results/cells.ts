import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable } from '../../base/shape.js';
import { Coverage } from '../../checks/types.js';
import type { CellState } from '../../receipts/state.js';
import type { Cell } from '../../spec/types.js';
import { CellQuality, qualityOf } from './cell-quality.js';
import { Amount, Text, Texts, texts } from './fields.js';

export const CellResult = Closed({
  id: Text,
  admitted: Nullable(Type.Boolean(), { description: 'Null until the gates have judged it.' }),
  reason: Nullable(Text),
  failToPass: Texts,
  passToPass: Texts,
  detail: Nullable(Text),
  tolerated: texts('Tests that fail with the oracle too, and are not expected.'),
  coverage: Type.Optional(Coverage),
  tests: texts('The hidden test files.'),
  base: Text,
  oracle: Nullable(Text),
  install: Type.Optional(Type.String({ description: 'The digest of its install, which cells may share.' })),
  tags: MapOf(Text),
  caveats: Texts,
  ...CellQuality.properties,
  metrics: Type.Optional(MapOf(Amount, { description: 'What its gates measured. Absent if they measured nothing.' })),
  dir: Nullable(Text),
});
export type CellResult = Static<typeof CellResult>;

export function cellResult(cell: Cell, state: CellState | undefined): CellResult {
  const admission = state?.admission;
  const metrics = Object.values(state?.steps ?? {}).flatMap(({ result }) => Object.entries(result?.metrics ?? {}));
  const namedOracle = typeof cell.oracle === 'string' ? cell.oracle : (cell.oracle?.file ?? null);
  return {
    id: cell.id,
    admitted: admission?.admitted ?? null,
    reason: admission?.reason ?? null,
    failToPass: admission?.failToPass ?? [],
    passToPass: admission?.passToPass ?? [],
    detail: admission?.detail ?? null,
    tolerated: admission?.tolerated ?? [],
    ...(admission?.coverage && { coverage: admission.coverage }),
    tests: admission?.tests ?? [],
    base: admission?.base ?? cell.base,
    oracle: admission?.oracle ?? namedOracle,
    ...(admission?.install && { install: admission.install }),
    tags: cell.tags,
    caveats: admission?.caveats ?? [],
    ...qualityOf(state),
    dir: admission?.dir ?? null,
    ...(metrics.length > 0 && { metrics: Object.fromEntries(metrics) }),
  };
}
