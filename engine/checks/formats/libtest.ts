import { stripVTControlCharacters } from 'node:util';
import { EXIT_CODE_TEST, isFailure } from '../status.js';
import type { TestStatus } from '../types.js';
import { occurrenceNamer, type Parsed, type ParsedTest, type Surroundings, unreadable } from './parsed.js';

/** The output of one test binary. */
interface Block {
  binary: string;
  /** Null for a target with `harness = false`, which names no tests. */
  planned: number | null;
  /** Each test's name, and what was printed from there to the next name. */
  results: { name: string; after: string[] }[];
  /** What each failed test printed. */
  printed: Map<string, string[]>;
  /** The names under the last `failures:`. */
  listed: Set<string>;
  /** The figures of the closing line. */
  totals: { failed: number; ignored: number } | null;
  /** cargo said that the binary failed. */
  blamed: boolean;
}

// The code under test can write to the same stream, so none of these has to start a line.
const RUNNING = / {3}Running (?:unittests )?(.+) \((?:.*[/\\])?(.+)-[\da-f]{16}(?:\.exe)?\)$/;
const RESULT = /test (\S+|.+? \(line \d+\)(?: - compile(?: fail)?)?)(?: - should panic)? +\.\.\. ?/;
const SUMMARY = /test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured/;
const BLAME = /error: test failed, to rerun pass /;
const DOC_TESTS = /^ {3}Doc-tests \S+$/;
const DOC_TEST = /^(.+?) -(?: (.*?))? \(line (\d+)\)/;
/** A longer line is none of the runner's, and searching it would be slow. */
const LINE_LENGTH = 2000;

const linesOf = (text: string) => stripVTControlCharacters(text).split(/\r?\n/);

export function parse(text: string, { stderr }: Surroundings): Parsed {
  const blocks = blocksOf(linesOf(text));
  nameFromStderr(blocks, linesOf(stderr));
  const nameBinary = occurrenceNamer();
  const tests = blocks.flatMap((block) => testsOf(block, nameBinary(block.binary)));
  if (tests.length === 0) {
    if (blocks.some(({ planned, totals }) => totals && planned)) return unreadable('--quiet hides the test names');
    const error = linesOf(`${stderr}\n${text}`).find((line) => /^error(?:\[\w+\])?: /.test(line));
    if (error) return unreadable(`cargo stopped at "${error}"`);
  }
  const isWhole = ({ totals, results, planned }: Block) => planned === null || (totals && results.length === planned);
  return { tests, complete: blocks.length > 0 && blocks.every(isWhole) };
}

function binaryOf(line: string): string | undefined {
  const [, source, target] = RUNNING.exec(line.slice(-LINE_LENGTH)) ?? [];
  return source && `${target} (${source})`;
}

/**
 * cargo names each binary on stderr. If the two streams were kept apart, only their order ties a name to a block,
 * and that fails once a binary prints no block. No name is then better than a wrong one.
 */
function nameFromStderr(blocks: Block[], stderr: string[]): void {
  const announced = stderr.flatMap((line) => binaryOf(line) ?? []);
  const binaries = blocks.filter(({ results }) => !results.some(({ name }) => DOC_TEST.test(name)));
  const emptyDocTests = stderr.filter((line) => DOC_TESTS.test(line)).length - (blocks.length - binaries.length);
  if (announced.length > binaries.length - Math.max(emptyDocTests, 0)) return;
  for (const [index, block] of binaries.entries()) block.binary ||= announced[index] ?? '';
}

function blocksOf(lines: string[]): Block[] {
  const blocks: Block[] = [];
  const begin = (binary: string, planned: number | null) =>
    blocks.push({ binary, planned, results: [], printed: new Map(), listed: new Set(), totals: null, blamed: false });
  // Where lines go once the runner has begun to replay what the failed tests printed.
  let replay: string[] | undefined;
  for (const line of lines) {
    const block = blocks.at(-1);
    const planned = /^running (\d+) tests?$/.exec(line)?.[1];
    const binary = binaryOf(line);
    // Replayed output can hold any of the runner's lines, so only the matching summary ends it.
    if (!replay && binary) begin(binary, null);
    else if (!replay && DOC_TESTS.test(line)) begin('', null);
    else if (!replay && planned && block?.planned === null) block.planned = Number(planned);
    else if (!replay && planned) begin('', Number(planned));
    else if (block && !replay && BLAME.test(line)) block.blamed = true;
    else if (block && block.planned !== null && !block.totals) replay = readLine(block, line, replay);
  }
  return blocks.filter(({ binary, planned }) => binary || planned !== null);
}

function readLine(block: Block, line: string, replay: string[] | undefined): string[] | undefined {
  const [passed = Number.NaN, failed = 0, ignored = 0, measured = 0] = SUMMARY.exec(line)?.slice(1).map(Number) ?? [];
  if (passed + failed + ignored + measured === block.planned) {
    block.totals = { failed, ignored };
    return undefined;
  }
  if (line === 'failures:') block.listed.clear();
  else if (line.startsWith('    ')) block.listed.add(line.slice(4));
  const replayed = /^---- (.+) stdout ----$/.exec(line)?.[1];
  if (replayed) return block.printed.set(replayed, []).get(replayed);
  if (replay) {
    replay.push(line);
    return replay;
  }
  const result = line.includes(' ...') ? resultIn(line) : null;
  if (result) block.results.push(result);
  else block.results.at(-1)?.after.push(line);
  return undefined;
}

function resultIn(line: string): Block['results'][number] | null {
  const whole = /^test (.+?)(?: - should panic)? +\.\.\. ((?:ok|FAILED|ignored)\b.*)$/.exec(line);
  if (whole?.[1] && !whole[1].includes('test ')) return { name: whole[1], after: [whole[2] ?? ''] };
  const from = Math.max(line.indexOf(' ...') - LINE_LENGTH, 0);
  const found = RESULT.exec(line.slice(from, from + 2 * LINE_LENGTH));
  return found && { name: found[1] ?? '', after: [line.slice(from + found.index + found[0].length)] };
}

/** The word after a test's name. The test's own output may come before it, and another thread's after it. */
function statusOf(after: string[]): TestStatus | undefined {
  if (/^ignored(?:,|$)/.test(after[0] ?? '')) return 'skipped';
  const text = after.join('\n').split(/^failures:$/m)[0] ?? '';
  if (text.includes('FAILED')) return 'failed';
  return /ok(?: <.*>)?$|^bench:/m.test(text) ? 'passed' : undefined;
}

/**
 * The closing list of failures and the totals are written after the last test has ended, so they outrank the words
 * between which the tests printed.
 */
function statusesOf({ results, listed, totals, planned }: Block): (TestStatus | undefined)[] {
  const isListed = (name: string) => listed.has(withoutMode(name));
  const failed = totals?.failed ? results.filter(({ name }) => isListed(name)) : [];
  const said = results.map(({ after }) => statusOf(after));
  if (!totals || results.length !== planned || failed.length !== totals.failed) return said;
  const exact = said.filter((status) => status === 'skipped').length === totals.ignored;
  return results.map(({ name, after }, index) => {
    if (totals.failed > 0 && isListed(name)) return 'failed';
    const isIgnored = exact ? said[index] === 'skipped' : after.some((line) => line.includes('ignored'));
    return totals.ignored > 0 && isIgnored ? 'skipped' : 'passed';
  });
}

const withoutMode = (name: string) => name.replace(/ - compile(?: fail)?$/, '');

function testsOf(block: Block, binary: string): ParsedTest[] {
  const { planned, blamed, printed } = block;
  const ending = { path: [binary, EXIT_CODE_TEST], name: EXIT_CODE_TEST };
  if (planned === null) return [{ ...ending, status: blamed ? 'failed' : 'passed' }];
  const statuses = statusesOf(block);
  const inline = /\((?!tests\/).*\)/.test(binary) && /\bsrc\//.test(binary);
  const tests = block.results
    .flatMap(({ name }, index) => (statuses[index] ? { name, status: statuses[index] } : []))
    // Threads finish in any order. Numeric order also keeps an item's doc-tests in the order of their lines.
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }))
    .map(({ name, status }): ParsedTest => {
      const output = printed.get(withoutMode(name))?.join('\n');
      const message = output?.split(/^(?:note: run with|failures:$)/m)[0];
      const [, file, item = 'crate'] = DOC_TEST.exec(name) ?? [];
      // A doc-test's line number moves with every edit above it.
      if (file) return { path: ['doc-tests', file, item], name: item, status, message, inline: true };
      return { path: [binary, name], name, status, message, inline };
    });
  if (!blamed || tests.some(isFailure)) return tests;
  return [...tests, { ...ending, status: 'errored', message: 'The binary failed outside any test.', fileEntry: true }];
}
