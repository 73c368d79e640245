import { stripVTControlCharacters } from 'node:util';
import type { TestStatus } from '../types.js';
import { occurrenceNamer, type Parsed, type ParsedTest, unreadable } from './parsed.js';

/** The output of one test binary. */
interface Block {
  binary: string;
  planned: number;
  results: { name: string; status: TestStatus }[];
  /** What each failed test printed. */
  printed: Map<string, string[]>;
  closed: boolean;
}

const RUNNING = /^\s+Running (?:unittests )?(.+) \((?:.*[/\\])?(.+)-[\da-f]{16}(?:\.exe)?\)$/;
const SUMMARY = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured/;
const DOC_TEST = /^(.+?) -(?: (.*?))? \(line (\d+)\)/;

const linesOf = (text: string) => stripVTControlCharacters(text).split(/\r?\n/);

export function parse(text: string, stderr: string): Parsed {
  const blocks = blocksOf(linesOf(text), linesOf(stderr));
  const nameBinary = occurrenceNamer();
  const tests = blocks.flatMap((block) => testsOf(block, nameBinary(block.binary)));
  if (tests.length === 0) {
    if (blocks.some(({ planned, closed }) => closed && planned > 0)) return unreadable('--quiet hides the test names');
    const error = linesOf(`${stderr}\n${text}`).find((line) => /^error(?:\[\w+\])?: /.test(line));
    if (error) return unreadable(`cargo stopped at "${error}"`);
  }
  const whole = ({ closed, results, planned }: Block) => closed && results.length === planned;
  return { tests, complete: blocks.length > 0 && blocks.every(whole) };
}

function binaryOf(line: string): string | undefined {
  const [, source, target] = RUNNING.exec(line) ?? [];
  return source && `${target} (${source})`;
}

function statusOf(word: string): TestStatus | undefined {
  if (/^(?:ok(?: <.*>)?$|bench:)/.test(word)) return 'passed';
  if (/^FAILED\b/.test(word)) return 'failed';
  return /^ignored(?:,|$)/.test(word) ? 'skipped' : undefined;
}

/** cargo names each binary on stderr, in the order in which their blocks reach stdout, unless the two were merged. */
function blocksOf(lines: string[], stderr: string[]): Block[] {
  const announced = stderr.flatMap((line) => binaryOf(line) ?? []);
  const blocks: Block[] = [];
  let merged: string | undefined;
  let waiting: string | undefined;
  let printing: string[] | undefined;
  for (const line of lines) {
    const block = blocks.at(-1);
    const planned = /^running (\d+) tests?$/.exec(line);
    // Replayed output can hold any of the lines below, so only the matching summary ends it.
    if (planned && !printing) {
      const binary = merged ?? announced[blocks.length] ?? '';
      blocks.push({ binary, planned: Number(planned[1]), results: [], printed: new Map(), closed: false });
      merged = waiting = undefined;
      continue;
    }
    if (!printing) merged = binaryOf(line) ?? merged;
    if (!block || block.closed) continue;
    const totals = SUMMARY.exec(line)?.slice(1).map(Number);
    const replayed = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (totals?.reduce((sum, count) => sum + count) === block.planned) {
      block.closed = true;
      printing = undefined;
    } else if (replayed) {
      printing = [];
      block.printed.set(replayed, printing);
    } else if (printing) printing.push(line);
    else {
      // With --nocapture, a test's own output comes between its name and its result.
      const [, name = waiting, word = line] = /^test (.+?)(?: - should panic)? +\.\.\. ?(.*)$/.exec(line) ?? [];
      const status = statusOf(word);
      if (name && status) block.results.push({ name, status });
      waiting = status ? undefined : name;
    }
  }
  return blocks;
}

function testsOf({ results, printed }: Block, binary: string): ParsedTest[] {
  // Threads finish in any order. Numeric order also keeps an item's doc-tests in the order of their lines.
  const ordered = results.toSorted((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  return ordered.map(({ name, status }) => {
    const output = printed.get(name.replace(/ - compile(?: fail)?$/, ''))?.join('\n');
    const message = output?.split(/^(?:note: run with|failures:$)/m)[0];
    const [, file, item = 'crate'] = DOC_TEST.exec(name) ?? [];
    // A doc-test's line number moves with every edit above it.
    if (file) return { path: ['doc-tests', file, item], name: item, status, message };
    return { path: [binary, name], name, status, message };
  });
}
