import { createHash, type Hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { digestJson } from '../base/digest.js';
import { isDiskFull, shortOfRoom } from '../base/disk.js';
import { writeAtomic } from '../base/files.js';
import { canonical, jsonInPieces } from '../base/json.js';
import { ROOM } from '../base/limits.js';
import { engineVersion } from '../base/package.js';
import { Refusal, unmet } from '../base/refusal.js';
import { makeWorkFolder, workFolder } from '../base/scratch.js';
import { LOG, RESULTS, readChain } from '../receipts/chain.js';
import { copyOfLiveRun, LOCK, lockRoot, tryLock } from '../receipts/lock.js';
import { type ReceiptLog, writeIfUnlocked } from '../receipts/log.js';
import { emptyState, fold, type RunState } from '../receipts/state.js';
import { Store } from '../receipts/store.js';
import { renderMarkdown } from '../report/markdown.js';
import { buildResults } from '../scoring/results/build.js';
import type { Started } from '../scoring/results/run.js';
import type { Results } from '../scoring/results/schema.js';
import { readSnapshot } from '../spec/snapshot.js';
import type { Spec } from '../spec/types.js';
import { TEMPORARY } from '../workspace/temp-folder.js';

/* Opening a root, being its one writer, and publishing what its receipts give. */

/** Folds a root's receipts. It loads no step code and writes nothing, so it is safe during a run. */
export function openRoot(
  root: string,
  { verifySnapshot = false } = {},
): { spec: Spec; state: RunState; started: Started } {
  const state = emptyState();
  const store = new Store(root);
  readChain(root, (receipt) => {
    fold(state, receipt);
    if (receipt.type !== 'run-started') return;
    for (const [path, sha256] of Object.entries(receipt.files)) {
      if (verifySnapshot || path === 'study/study.json') store.verified({ path, sha256 });
    }
  });
  if (!state.started)
    throw unmet(`The run in ${root} ended before it began.`, 'Run the study again. It can have the same --root.');
  if (state.started.format > 1)
    throw unmet(`${root} was written by a later version of fairtrial.`, 'Upgrade fairtrial.');
  return { spec: readSnapshot(root), state, started: state.started };
}

export function readResults(root: string): Results {
  const { spec, state } = openRoot(root);
  return buildResults(spec, state);
}

/** The files that are derived from the receipts, one at a time, so that no report's failure can cost the results. */
export async function* renderAll(root: string, spec: Spec, state: RunState, results: Results) {
  yield { name: RESULTS, pieces: jsonInPieces(results, 'trials') };
  yield { name: 'report.md', pieces: [await renderMarkdown(results)] };
  const { renderHtml } = await import('../report/html/page.js');
  const text = await renderHtml(results, { store: new Store(root), state, spec }, spec.report?.template.file);
  yield { name: 'report.html', pieces: [text] };
}

function* digesting(pieces: Iterable<string>, hash: Hash): Generator<string> {
  for (const piece of pieces) {
    hash.update(piece);
    yield piece;
  }
}

async function writeAll(root: string, state: RunState) {
  const spec = readSnapshot(root);
  const results = buildResults(spec, state);
  const digests: Record<string, string> = {};
  for await (const { name, pieces } of renderAll(root, spec, state, results)) {
    const hash = createHash('sha256');
    writeAtomic(join(root, name), digesting(pieces, hash));
    digests[name] = hash.digest('hex');
  }
  return { results, digests };
}

/**
 * Writes the results and the reports, and records their digests. By those a later version, which may add a field or
 * word a sentence anew, can still tell that they were not edited.
 */
export async function publish(log: ReceiptLog): Promise<Results> {
  const { results, digests } = await writeAll(log.root, log.state);
  if (canonical(digests) !== canonical(log.state.published?.digests))
    log.append({ type: 'published', data: { engine: engineVersion(), digests } });
  return results;
}

/** As `publish`, for a caller that is not the root's writer. A run that is under way records its own at its end. */
export async function publishAgain(root: string): Promise<Results> {
  const { state } = openRoot(root);
  return (await writeIfUnlocked(root, publish)) ?? (await writeAll(root, state)).results;
}

/** Copies of a root name the same workspaces, so while any of those exist, only one copy may run at a time. */
async function apartFromCopies(log: ReceiptLog, use: () => Promise<void>): Promise<void> {
  const { started, trials } = log.state;
  // A new run has no copy yet, and one that is made from now on takes the root's own lock along.
  const scratch = [...trials.values()].flatMap(({ attempts }) => attempts.flatMap((attempt) => attempt.scratch ?? []));
  if (!started || !scratch.some((folder) => existsSync(folder))) return use();
  const folder = makeWorkFolder(TEMPORARY, `run-${digestJson(started.id).slice(0, 12)}`);
  const release = tryLock(folder);
  if (!release) throw copyOfLiveRun(log.root, 'another folder');
  await use().finally(() => {
    release();
    rmSync(folder, { recursive: true, force: true });
  });
}

/** Holds a root's lock and log while `use` runs, then publishes the results, also after an error. */
export async function asWriter(
  root: string,
  open: () => ReceiptLog,
  use: (log: ReceiptLog) => Promise<void>,
): Promise<Results> {
  let release = () => {};
  try {
    release = lockRoot(root);
    const log = open();
    const finish = () => publish(log).finally(() => log.close());
    try {
      await apartFromCopies(log, () => use(log));
    } catch (error) {
      await finish().catch(() => {});
      if (!log.state.started && isUnbegun(root)) clearUnbegun(root);
      throw error;
    }
    return await finish();
  } catch (error) {
    throw explainFullDisk(error, root);
  } finally {
    release();
  }
}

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
