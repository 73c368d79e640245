import { sha256 } from '../base/digest.js';
import { GaveUp, threaded } from '../base/thread.js';
import { parsePatch } from '../git/patch.js';
import { codeLines, isSourceFile, isSubstantive } from '../syntax/lines.js';

const MARK_LENGTH = 10;
/** Bounds a receipt. Lines beyond it can count as new once more after a resume. */
const MARKS_KEPT = 5000;

/** A comment in some language, such as SQL or Lisp, whatever the file is called. */
const COMMENT = /^\s*(?:\/\/|<!--|\/\*.*\*\/\s*$|(?:#+|--+|;+|%+)(?:\s|$))/;

function substance(lines: string[], path: string): string[] {
  const kept = isSourceFile(path) ? codeLines(lines, path) : lines.filter((line) => isSubstantive(line, path));
  return kept.filter((line) => line !== '' && !COMMENT.test(line)).map((line) => line.replace(/\s+/g, ''));
}

/** For each file, how many more times it holds each line than base does. Moved and respaced lines cancel out. */
function balancesOf(patch: Buffer): Map<string, Map<string, number>> {
  const files = new Map<string, Map<string, number>>();
  for (const { path, added, removed } of parsePatch(patch)) {
    const balance = files.get(path) ?? new Map<string, number>();
    files.set(path, balance);
    for (const line of substance(added, path)) balance.set(line, (balance.get(line) ?? 0) + 1);
    for (const line of substance(removed, path)) balance.set(line, (balance.get(line) ?? 0) - 1);
  }
  return files;
}

/**
 * Counts the substantive lines that are changed for the first time. `earlier` has the `marks` of every addition and
 * removal that the workspace has shown, so undoing a change and making it again are no progress. A line that replaces
 * another counts once. It reads the diff against base, so commits make no difference.
 */
export function measureProgress(patch: Buffer, earlier: string[]): { lines: number; marks: string } {
  const seen = new Set(earlier.flatMap((marks) => marks.match(new RegExp(`.{${MARK_LENGTH}}`, 'g')) ?? []));
  const fresh: string[] = [];
  let lines = 0;
  for (const [path, balance] of balancesOf(patch)) {
    const counts = { added: 0, removed: 0 };
    for (const [line, net] of balance) {
      const side = net > 0 ? 'added' : 'removed';
      for (let copy = 0; copy < Math.abs(net); copy += 1) {
        const mark = sha256(`${path}\0${side}\0${copy}\0${line}`).slice(0, MARK_LENGTH);
        if (seen.has(mark)) continue;
        fresh.push(mark);
        counts[side] += 1;
      }
    }
    lines += Math.max(counts.added, counts.removed);
  }
  return { lines, marks: fresh.join('') };
}

const measureOffThread = threaded('progress', measureProgress);

/** Measures a running trial, whose diff may be too large for the thread that keeps the clocks. */
export class ProgressMeter {
  #unmeasured = '';

  constructor(private readonly earlier: string[]) {}

  /** `marks` are for the receipt. `lines` is null if the diff has changed, and is too large to measure. */
  async measure(patch: Buffer): Promise<{ lines: number | null; marks: string }> {
    try {
      const { lines, marks } = await measureOffThread(patch.length, patch, this.earlier);
      this.earlier.push(marks);
      return { lines, marks: marks.slice(0, MARKS_KEPT * MARK_LENGTH) };
    } catch (error) {
      if (!(error instanceof GaveUp)) throw error;
      const before = this.#unmeasured;
      this.#unmeasured = sha256(patch);
      return { lines: before === this.#unmeasured ? 0 : null, marks: '' };
    }
  }
}
