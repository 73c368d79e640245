import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LOG } from '../../receipts/chain.js';
import { LOCK } from '../../receipts/lock.js';

/* A run that is killed before its first receipt leaves a root that nothing can resume. `run` may take it again. */

const LOCK_DRAFT = /^lock\.[0-9a-f]{12}$/;
const WRITTEN_FIRST = /^(study|parent|canary\.txt|HEAD(\..*tmp)?|receipts\.jsonl)$/;

const hasReceipt = (root: string): boolean =>
  existsSync(join(root, LOG)) && readFileSync(join(root, LOG)).includes('\n');

/** Whether a folder is empty, or holds only what such a run left. Its lock tells that from a user's own files. */
export function isUnbegun(root: string): boolean {
  const names = readdirSync(root).filter((name) => !LOCK_DRAFT.test(name));
  if (names.length === 0) return true;
  if (!names.includes(LOCK) || !names.every((name) => name === LOCK || WRITTEN_FIRST.test(name))) return false;
  const lock = join(root, LOCK);
  return (
    statSync(lock).isDirectory() && readdirSync(lock).every((name) => /^[0-9a-f]{12}$/.test(name)) && !hasReceipt(root)
  );
}

/** The caller holds the lock. */
export function clearUnbegun(root: string): void {
  for (const name of readdirSync(root)) {
    if (WRITTEN_FIRST.test(name)) rmSync(join(root, name), { recursive: true, force: true });
  }
}
