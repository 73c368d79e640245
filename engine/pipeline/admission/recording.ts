import type { Arm, Recording } from '../../spec/types.js';

/** What a recorded arm brings for a cell. */
export function recordingOf(arm: Arm, cell: string): Recording | undefined {
  if (arm.cells && Object.hasOwn(arm.cells, cell)) return arm.cells[cell];
  return arm.commit || arm.patch ? arm : undefined;
}
