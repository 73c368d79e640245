import type { Admission } from '../../receipts/data.js';
import type { Cell } from '../../spec/types.js';
import type { CellResult } from './cell-schema.js';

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
