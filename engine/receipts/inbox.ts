import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../base/files.js';
import { randomName } from '../base/scratch.js';
import { sleep } from '../base/time.js';
import { tryLock } from './lock.js';
import { ReceiptLog } from './log.js';
import type { Entry } from './receipt.js';

/* A root has one writer. While a run is that writer, other commands leave their receipts here for it. */

const INBOX = 'inbox';
const POLL_SECONDS = 0.2;

export function emptyInbox(log: ReceiptLog): void {
  const dir = join(log.root, INBOX);
  if (!existsSync(dir)) return;
  for (const name of readdirSync(dir)
    .filter((file) => file.endsWith('.json'))
    .sort()) {
    for (const entry of JSON.parse(readFileSync(join(dir, name), 'utf8')) as Entry[]) log.append(entry);
    rmSync(join(dir, name));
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

/**
 * Adds receipts to a root, through its live writer if it has one. `whileLocked` runs if there is none, since that
 * writer would otherwise be the one to bring the reports up to date.
 */
export async function submit(root: string, entries: Entry[], whileLocked: (log: ReceiptLog) => Promise<unknown>) {
  const file = join(root, INBOX, `${Date.now()}-${randomName()}.json`);
  mkdirSync(join(root, INBOX), { recursive: true });
  writeAtomic(file, JSON.stringify(entries));
  while (existsSync(file)) {
    const release = tryLock(root);
    if (!release) {
      await sleep(POLL_SECONDS);
      continue;
    }
    try {
      const log = new ReceiptLog(root);
      emptyInbox(log);
      await whileLocked(log).finally(() => log.close());
    } finally {
      release();
    }
  }
}
