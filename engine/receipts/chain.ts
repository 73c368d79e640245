import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { blocksOf } from '../base/content.js';
import { digestFile, sha256 } from '../base/digest.js';
import { isRecord, parseJson } from '../base/json.js';
import { invalid, type Problem, Refusal } from '../base/refusal.js';
import type { Receipt } from './receipt.js';

export const LOG = 'receipts.jsonl';
export const HEAD = 'HEAD';
export const RESULTS = 'results.json';

export interface Head {
  count: number;
  hash: string | null;
}

export interface Chain extends Head {
  /** The length of the receipts, each with its newline. A torn receipt or blank lines may follow them. */
  bytes: number;
  torn: boolean;
  /** HEAD is lost, and nothing shows that a receipt is. The root's next writer makes HEAD again. */
  headless: boolean;
  problems: Problem[];
}

function* linesOf(file: string): Generator<{ line: Buffer; whole: boolean }> {
  let rest = Buffer.alloc(0);
  for (const block of blocksOf({ file })) {
    rest = Buffer.concat([rest, block]);
    for (let end = rest.indexOf(10); end >= 0; end = rest.indexOf(10)) {
      yield { line: rest.subarray(0, end), whole: true };
      rest = rest.subarray(end + 1);
    }
  }
  if (rest.length > 0) yield { line: rest, whole: false };
}

function readHead(root: string): Head | null {
  const file = join(root, HEAD);
  const head = existsSync(file) ? parseJson(readFileSync(file, 'utf8')) : null;
  return isRecord(head) && Number.isInteger(head.count) ? (head as unknown as Head) : null;
}

export function requireRoot(root: string): void {
  if (existsSync(join(root, LOG))) return;
  throw invalid(
    `${root} is not a run's root: it has no ${LOG}.`,
    'Give the folder that "fairtrial run" printed. If that run ended before it began, run the study again.',
  );
}

/** Reads the log, checking each link, and hands on every receipt before the first break. */
export function scanChain(root: string, visit: (receipt: Receipt) => void): Chain {
  requireRoot(root);
  // HEAD comes first: a live writer only ever moves the log ahead of it.
  const head = readHead(root);
  const chain: Chain = { count: 0, hash: null, bytes: 0, torn: false, headless: false, problems: [] };
  const changed = new Set<number>();
  const published = new Set<string | undefined>();
  let malformed: number | undefined;
  let afterBlank = false;
  for (const { line, whole } of linesOf(join(root, LOG))) {
    const text = line.toString();
    // An editor may add blank lines at the end, or take the last newline away. Neither changes a receipt.
    if (text.trim() === '') {
      afterBlank = true;
      continue;
    }
    const [seq, hash] = [chain.count + 1, sha256(line)];
    chain.torn = !whole && head?.hash !== hash;
    if (chain.torn) break;
    const receipt = parseJson(text) as Receipt;
    if (!isRecord(receipt) || receipt.seq !== seq || afterBlank) {
      malformed ??= seq;
      changed.add(seq);
    } else if (receipt.prev !== chain.hash) changed.add(Math.max(1, seq - 1));
    else if (changed.size === 0) {
      visit(receipt);
      if (receipt.type === 'published') published.add(receipt.data?.digests?.[RESULTS]);
    }
    Object.assign(chain, { count: seq, hash, bytes: chain.bytes + line.length + 1 });
    if (head?.count === seq && head.hash !== hash) changed.add(seq);
  }
  chain.problems = describeChange(changed, malformed);
  if (head && head.count > chain.count) {
    const message = `Receipt ${chain.count + 1} is missing: HEAD counts ${head.count}, and the log has ${chain.count}.`;
    chain.problems.push({ file: LOG, message });
  }
  if (!head) {
    // Results that no receipt lists were made from receipts that the log no longer has.
    const results = join(root, RESULTS);
    chain.headless = chain.problems.length === 0 && (!existsSync(results) || published.has(digestFile(results)));
    if (chain.problems.length === 0) chain.problems.push(chain.headless ? LOST_HEAD : LOST_END);
  }
  return chain;
}

const LOST_HEAD: Problem = {
  file: HEAD,
  message: 'HEAD is missing or unreadable, so receipts may have been dropped. Those that are there are sound.',
  remedy: '"fairtrial report" or "fairtrial resume" writes it again, and puts that on the record.',
};

const LOST_END: Problem = {
  file: HEAD,
  message: `HEAD is missing or unreadable, and the log does not list ${RESULTS}, so receipts may have been dropped.`,
  remedy: `Restore the root from a copy. If you are sure that the log is whole, remove ${RESULTS} and try again.`,
};

function describeChange(changed: Set<number>, malformed: number | undefined): Problem[] {
  const [first] = changed;
  if (first === undefined) return [];
  // An edit to a receipt's own `prev` breaks two links, and the first of them accuses the receipt before it.
  const line = first !== malformed && changed.has(first + 1) && !changed.has(first + 2) ? first + 1 : first;
  return [{ file: LOG, line, message: `Receipt ${line} is not the one that was written: the hash chain breaks here.` }];
}

/** As `scanChain`, and refuses a record that was tampered with. */
export function readChain(root: string, visit: (receipt: Receipt) => void): Chain {
  const chain = scanChain(root, visit);
  if (chain.problems.length === 0 || chain.headless) return chain;
  const remedy = 'Restore the root from a copy. Nothing can be concluded from a broken record.';
  throw new Refusal(
    'unmet',
    chain.problems.map((problem) => ({ remedy, ...problem, file: join(root, problem.file ?? '') })),
  );
}

/** The digest that each file should have now. A later receipt replaces an earlier one's. */
export class FileLedger {
  readonly files = new Map<string, { sha256: string; seq: number }>();
  readonly #ofHold = new Map<string, string[]>();

  take({ type, files, seq, cell, arm, repeat, attempt, data }: Receipt): void {
    const key = JSON.stringify([cell, arm, repeat, attempt]);
    for (const [path, sha256] of Object.entries(files)) this.files.set(path, { sha256, seq });
    if (type === 'worked' && (data.ending.status === 'hold' || data.paused)) this.#ofHold.set(key, []);
    if (type === 'worked' || type === 'captured') this.#ofHold.get(key)?.push(...Object.keys(files));
    if (type !== 'reopened') return;
    // What a hold or a pause saved is written again as the attempt goes on.
    for (const path of this.#ofHold.get(key) ?? []) this.files.delete(path);
    this.#ofHold.delete(key);
  }
}
