import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn, writeAtomic } from '../base/files.js';
import { parseJson } from '../base/json.js';
import { unmet } from '../base/refusal.js';
import { randomName } from '../base/scratch.js';
import { now, sleep } from '../base/time.js';
import { type ReceiptLog, writeIfUnlocked } from './log.js';
import type { Entry } from './receipt.js';

/* A root has one writer. While a run is that writer, other commands leave their receipts here for it. */

const INBOX = 'inbox';
const POLL_SECONDS = 0.2;

const waitingIn = (root: string): string[] =>
  namesIn(join(root, INBOX)).flatMap((name) => (name.endsWith('.json') ? join(root, INBOX, name) : []));

function emptyInbox(log: ReceiptLog): void {
  log.requireInPlace();
  for (const file of waitingIn(log.root)) {
    const entries = parseJson(readFileSync(file, 'utf8'));
    if (!Array.isArray(entries))
      throw unmet(`${file} is damaged.`, 'Remove it, and repeat the last "amend", "approve" or "marks import".');
    // A writer may have died between appending these and removing their file.
    for (const entry of entries as Entry[]) if (!log.has(entry)) log.append(entry);
    rmSync(file);
  }
}

/** Appends what arrives until the returned function is called. */
export function watchInbox(log: ReceiptLog, onError: (error: unknown) => void): () => void {
  const take = () => {
    try {
      emptyInbox(log);
    } catch (error) {
      onError(error);
    }
  };
  take();
  const timer = setInterval(take, POLL_SECONDS * 1000);
  return () => {
    clearInterval(timer);
    take();
  };
}

/** Runs if the root has no live writer, since that writer would otherwise be the one to bring the reports up to date. */
type WhileLocked = (log: ReceiptLog) => Promise<unknown>;

/** Waits until all that was handed in is in the log. A command that was killed may have left something. */
export async function settleInbox(root: string, whileLocked: WhileLocked): Promise<void> {
  const files = waitingIn(root);
  while (files.some((file) => existsSync(file))) {
    const emptied = await writeIfUnlocked(root, async (log) => {
      emptyInbox(log);
      await whileLocked(log);
      return true;
    });
    if (!emptied) await sleep(POLL_SECONDS);
  }
}

/** Adds receipts to a root, through its live writer if it has one. */
export function submit(root: string, entries: Entry[], whileLocked: WhileLocked): Promise<void> {
  const at = now();
  mkdirSync(join(root, INBOX), { recursive: true });
  const text = JSON.stringify(entries.map((entry) => ({ ...entry, at: entry.at ?? at })));
  writeAtomic(join(root, INBOX, `${Date.now()}-${randomName()}.json`), text);
  return settleInbox(root, whileLocked);
}
