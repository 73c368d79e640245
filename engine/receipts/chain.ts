import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../base/digest.js';
import { isRecord, parseJson } from '../base/json.js';
import { invalid, type Problem, Refusal } from '../base/refusal.js';
import type { Receipt } from './receipt.js';

export const LOG = 'receipts.jsonl';
export const HEAD = 'HEAD';

export interface Head {
  count: number;
  hash: string | null;
}

export interface Chain extends Head {
  /** The length of the whole lines. Anything after them is a torn receipt. */
  bytes: number;
  torn: boolean;
  problems: Problem[];
}

function* linesOf(file: string): Generator<{ line: Buffer; whole: boolean }> {
  const fd = openSync(file, 'r');
  try {
    let rest = Buffer.alloc(0);
    const block = Buffer.allocUnsafe(1 << 20);
    for (let read = readSync(fd, block); read > 0; read = readSync(fd, block)) {
      rest = Buffer.concat([rest, block.subarray(0, read)]);
      for (let end = rest.indexOf(10); end >= 0; end = rest.indexOf(10)) {
        yield { line: rest.subarray(0, end), whole: true };
        rest = rest.subarray(end + 1);
      }
    }
    if (rest.length > 0) yield { line: rest, whole: false };
  } finally {
    closeSync(fd);
  }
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
  const chain: Chain = { count: 0, hash: null, bytes: 0, torn: false, problems: [] };
  const changed = new Set<number>();
  let malformed: number | undefined;
  for (const { line, whole } of linesOf(join(root, LOG))) {
    chain.torn = !whole;
    if (!whole) break;
    const seq = chain.count + 1;
    const receipt = parseJson(line.toString());
    if (!isRecord(receipt) || receipt.seq !== seq) {
      malformed ??= seq;
      changed.add(seq);
    } else if (receipt.prev !== chain.hash) changed.add(Math.max(1, seq - 1));
    else if (changed.size === 0) visit(receipt as Receipt);
    Object.assign(chain, { count: seq, hash: sha256(line), bytes: chain.bytes + line.length + 1 });
    if (head?.count === seq && head.hash !== chain.hash) changed.add(seq);
  }
  chain.problems = [...describeChange(changed, malformed), ...describeHead(head, chain.count)];
  return chain;
}

function describeChange(changed: Set<number>, malformed: number | undefined): Problem[] {
  const [first] = changed;
  if (first === undefined) return [];
  // An edit to a receipt's own `prev` breaks two links, and the first of them accuses the receipt before it.
  const line = first !== malformed && changed.has(first + 1) && !changed.has(first + 2) ? first + 1 : first;
  return [{ file: LOG, line, message: `Receipt ${line} is not the one that was written: the hash chain breaks here.` }];
}

function describeHead(head: Head | null, count: number): Problem[] {
  if (head === null)
    return [{ file: HEAD, message: 'HEAD is missing or unreadable, so receipts may have been dropped.' }];
  if (head.count <= count) return [];
  return [
    { file: LOG, message: `Receipt ${count + 1} is missing: HEAD counts ${head.count}, and the log has ${count}.` },
  ];
}

/** As `scanChain`, and refuses a record that was tampered with. */
export function readChain(root: string, visit: (receipt: Receipt) => void): Chain {
  const chain = scanChain(root, visit);
  if (chain.problems.length === 0) return chain;
  const remedy = 'Restore the root from a copy. Nothing can be concluded from a broken record.';
  throw new Refusal(
    'unmet',
    chain.problems.map((problem) => ({ ...problem, file: join(root, problem.file ?? ''), remedy })),
  );
}
