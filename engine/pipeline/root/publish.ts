import { createHash, type Hash } from 'node:crypto';
import { join } from 'node:path';
import { writeAtomic } from '../../base/files.js';
import { canonical, jsonInPieces } from '../../base/json.js';
import { engineVersion } from '../../base/package.js';
import { unmet } from '../../base/refusal.js';
import { readChain } from '../../receipts/chain.js';
import { tryLock } from '../../receipts/lock.js';
import { ReceiptLog } from '../../receipts/log.js';
import { emptyState, fold, type RunState } from '../../receipts/state.js';
import { Store } from '../../receipts/store.js';
import { renderMarkdown } from '../../report/markdown.js';
import { buildResults } from '../../scoring/results/build.js';
import type { Results } from '../../scoring/results/schema.js';
import { readSnapshot } from '../../spec/snapshot.js';
import type { Spec } from '../../spec/types.js';

export const RESULTS = 'results.json';

/** Folds a root's receipts. It loads no step code and writes nothing, so it is safe during a run. */
export function openRoot(root: string, { verifySnapshot = false } = {}): { spec: Spec; state: RunState } {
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
  return { spec: readSnapshot(root), state };
}

export function readResults(root: string): Results {
  const { spec, state } = openRoot(root);
  return buildResults(spec, state);
}

/** The files that are derived from the receipts, one at a time, so that no report's failure can cost the results. */
export async function* renderAll(root: string, spec: Spec, state: RunState, results: Results) {
  yield { name: RESULTS, pieces: jsonInPieces(results, 'trials') };
  yield { name: 'report.md', pieces: [await renderMarkdown(results)] };
  const { renderHtml } = await import('../../report/html/page.js');
  const text = await renderHtml(results, { store: new Store(root), state }, spec.report?.template.file);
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
  const release = tryLock(root);
  if (!release) return (await writeAll(root, state)).results;
  try {
    const log = new ReceiptLog(root);
    return await publish(log).finally(() => log.close());
  } finally {
    release();
  }
}
