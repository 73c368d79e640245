import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile, sha256 } from '../base/digest.js';
import { isWithin } from '../base/files.js';
import { isRecord, parseJson } from '../base/json.js';
import type { Problem } from '../base/refusal.js';
import { listOf, oneLine } from '../base/text.js';
import { FileLedger, LOG, RESULTS, scanChain } from '../receipts/chain.js';
import { lockOwner } from '../receipts/lock.js';
import { emptyState, fold, type RunState } from '../receipts/state.js';
import { renderAll } from '../run/root.js';
import { buildResults } from '../scoring/results/build.js';
import { readSnapshot } from '../spec/snapshot.js';

export interface Audit {
  ok: boolean;
  receipts: number;
  files: number;
  /** The hash of the last receipt. Kept elsewhere, it proves that the whole record was not rewritten. */
  head: string | null;
  problems: Problem[];
  notes: string[];
}

function fileProblem(root: string, path: string, { sha256: listed, seq }: { sha256: string; seq: number }): Problem[] {
  const file = join(root, path);
  if (!isWithin(root, file) || !existsSync(file))
    return [{ file: path, message: `It is missing. Receipt ${seq} lists it.` }];
  return digestFile(file) === listed
    ? []
    : [{ file: path, message: `It differs from the file that receipt ${seq} lists.` }];
}

/** Whether `fresh` has every figure and word of `stored`. A later version may add fields, and word sentences anew. */
function bearsOut(fresh: unknown, stored: unknown): boolean {
  if (Array.isArray(stored))
    return (
      Array.isArray(fresh) && fresh.length === stored.length && stored.every((item, at) => bearsOut(fresh[at], item))
    );
  if (isRecord(stored))
    return (
      isRecord(fresh) && Object.entries(stored).every(([key, item]) => key === 'caveats' || bearsOut(fresh[key], item))
    );
  return fresh === stored || [fresh, stored].every((text) => typeof text === 'string' && text.includes(' '));
}

/** Each must be what this version makes of the receipts, or else what the last receipt says that its own version made. */
async function compareDerived(root: string, state: RunState, { problems, notes }: Pick<Audit, 'problems' | 'notes'>) {
  const spec = readSnapshot(root);
  const results = buildResults(spec, state);
  const { published } = state;
  const earlier: string[] = [];
  const remedy = '"fairtrial report" writes it again from the receipts.';
  for await (const { name, pieces } of renderAll(root, spec, state, results)) {
    if (!existsSync(join(root, name))) {
      if (name === RESULTS) problems.push({ file: name, message: 'It is missing.', remedy });
      continue;
    }
    const stored = readFileSync(join(root, name));
    if (stored.equals(Buffer.from([...pieces].join('')))) continue;
    const untouched = published?.digests[name] === sha256(stored);
    if (untouched && (name !== RESULTS || bearsOut(results, parseJson(stored.toString())))) earlier.push(name);
    else problems.push({ file: name, message: 'It is not what the receipts give.', remedy });
  }
  if (earlier.length === 0) return;
  const by = `fairtrial ${oneLine(published?.engine ?? '', 40)}`;
  notes.push(
    `Unchanged since ${by} wrote them, though "fairtrial report" would now word them otherwise: ${listOf(earlier)}.`,
  );
}

/** Verifies the chain, each file's digest, and that the results and reports are what the receipts give. */
export async function auditRoot(root: string): Promise<Audit> {
  const state = emptyState();
  const ledger = new FileLedger();
  const notes: string[] = [];
  const chain = scanChain(root, (receipt) => {
    // A changed receipt is only found out by the next one, and may have any shape until then.
    try {
      fold(state, receipt);
      ledger.take(receipt);
      if (receipt.type === 'head-restored')
        notes.push(
          `HEAD was lost and written again after receipt ${receipt.seq - 1}. Any later ones of that time are gone.`,
        );
    } catch {
      return;
    }
  });
  const problems = [...chain.problems, ...[...ledger.files].flatMap(([path, entry]) => fileProblem(root, path, entry))];
  const live = lockOwner(root) !== null;
  if (chain.torn && !live) {
    problems.push({
      file: LOG,
      line: chain.count + 1,
      message: 'The last receipt is torn.',
      remedy: '"fairtrial resume" drops it and goes on.',
    });
  }
  if (!state.started && problems.length === 0) problems.push({ file: LOG, message: 'It holds no run.' });
  if (live) notes.push('The run is under way, so its results were not compared.');
  else if (problems.length === 0) await compareDerived(root, state, { problems, notes });
  return {
    ok: problems.length === 0,
    receipts: chain.count,
    files: ledger.files.size,
    head: chain.hash,
    problems,
    notes,
  };
}
