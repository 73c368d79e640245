import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDiskFull, shortOfRoom } from '../../base/disk.js';
import { ROOM } from '../../base/limits.js';
import { Refusal } from '../../base/refusal.js';
import { workFolder } from '../../base/scratch.js';
import { LOG } from '../../receipts/chain.js';

/** Puts a full disk into words. Any other error is returned as it is. */
export function explainFullDisk(error: unknown, root: string): unknown {
  if (!isDiskFull(error)) return error;
  const folders = [root, workFolder()];
  // The run has freed some space on its way out, so the disk that filled may no longer be full.
  const place = shortOfRoom(folders, ROOM.full) ?? shortOfRoom(folders, ROOM.low) ?? folders.join(' or of ');
  const free = 'Free some space ("fairtrial clean" may help)';
  if (!existsSync(join(root, LOG))) {
    return new Refusal('unmet', [{ message: `The disk of ${place} is full.`, remedy: `${free}, then run again.` }]);
  }
  const message = `The disk of ${place} is full, so the run stopped. Finished trials and every workspace are kept.`;
  return new Refusal('incomplete', [{ message, remedy: `${free}, then run "fairtrial resume ${root}".` }]);
}
