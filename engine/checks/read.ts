import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { withoutBom } from '../base/text.js';
import { REPORTS, type ReportFormat } from './formats/index.js';
import { occurrenceNamer, type Parsed, type ParsedTest } from './formats/parsed.js';
import { countsOf, EXIT_CODE_TEST, isFailure } from './status.js';
import type { CheckReport, Obstacle, TestCase } from './types.js';

export interface CheckOutput {
  format: ReportFormat;
  /** $TRIAL_REPORT if the check wrote it, else its stdout. */
  text: string;
  stderr: string;
  exitCode: number | null;
  timedOut: boolean;
  /** Absolute paths of the workspace, which names must not depend on. */
  strip: string[];
}

export type Reading = Pick<CheckReport, 'tests' | 'counts' | 'complete' | 'obstacle'>;

const MESSAGE_LINES = 8;
const MESSAGE_LENGTH = 600;

/** Turns what a check printed into tests with stable ids. Bad input is an obstacle, never an exception. */
export async function readReport(output: CheckOutput): Promise<Reading> {
  const parsed = await parse(output);
  const clean = cleaner(output.strip);
  const tests = identify(parsed.tests, clean);
  const obstacle = obstacleOf(output, tests, parsed.problem);
  return {
    tests,
    counts: countsOf(tests),
    complete: parsed.complete && !output.timedOut && output.exitCode !== null,
    obstacle: obstacle && { ...obstacle, detail: clean(obstacle.detail) },
  };
}

async function parse({ format, text, stderr, exitCode }: CheckOutput): Promise<Parsed> {
  if (format !== 'exit-code') return (await REPORTS[format].reader()).parse(withoutBom(text), stderr);
  const name = EXIT_CODE_TEST;
  const message = `${ending(exitCode)}\n${(stderr.trim() || text.trim()).split('\n').slice(-5).join('\n')}`;
  return { tests: [{ path: [name], name, status: exitCode === 0 ? 'passed' : 'failed', message }], complete: true };
}

const ending = (exitCode: number | null) => (exitCode === null ? 'killed by a signal' : `exit code ${exitCode}`);

/** Removes workspace paths, colours and control characters. */
function cleaner(strip: string[]): (text: string) => string {
  const folders = strip
    .map((path) => path.replace(/\/+$/, ''))
    .filter(Boolean)
    .flatMap((path) => [pathToFileURL(path).href, path])
    // On macOS /private/var/x and /var/x are one folder, and the longer has to go first.
    .sort((a, b) => b.length - a.length)
    .map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const workspace = new RegExp(`(?<![\\w.])(?:${folders.join('|')})(/|(?![\\w-]))`, 'g');
  return (text) => {
    const plain = stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, '');
    return folders.length > 0 ? plain.replace(workspace, (_, slash) => (slash ? '' : '.')) : plain;
  };
}

function identify(parsed: ParsedTest[], clean: (text: string) => string): TestCase[] {
  const unique = occurrenceNamer();
  const oneLine = (text: string) =>
    clean(text)
      .replace(/[\n\t]/g, ' ')
      .trim();
  return parsed.map(({ path, name, status, message, fileEntry }) => {
    const id = unique(path.map(oneLine).filter(Boolean).join(' > ') || 'unnamed');
    const test: TestCase = { id, name: oneLine(name), status };
    if (message?.trim() && isFailure(test)) test.message = shorten(clean(message));
    if (fileEntry) test.fileEntry = true;
    return test;
  });
}

/** Cuts between words: half of a secret would get past redaction, which comes later. */
function shorten(message: string): string {
  const lines = message.trim().split('\n', MESSAGE_LINES).join('\n');
  if (lines.length <= MESSAGE_LENGTH) return lines;
  return `${lines.slice(0, MESSAGE_LENGTH).replace(/\S+$/, '')}…`;
}

function obstacleOf(output: CheckOutput, tests: TestCase[], problem: string | undefined): Obstacle | null {
  const { format, exitCode, timedOut, stderr } = output;
  if (timedOut) return { kind: 'timeout', detail: 'The check ran past its timeout.' };
  if (exitCode === 126 || exitCode === 127) {
    const cause = exitCode === 127 ? 'A command was not found' : 'A command could not be executed';
    return { kind: 'not-runnable', detail: `${cause} (exit code ${exitCode}).${complaint(stderr)}` };
  }
  if (tests.length === 0) {
    const what = problem ? `gave no readable ${format} report: ${problem}` : `reported no tests in ${format} format`;
    return { kind: 'no-report', detail: `The check ${what} (${ending(exitCode)}).${complaint(stderr)}` };
  }
  const harness = tests.find((test) => isFailure(test) && !test.fileEntry && test.name.startsWith('harness.'));
  if (!harness) return null;
  const said = harness.message ? `: ${harness.message}` : '.';
  return { kind: 'harness-test', detail: `The check's own test "${harness.name}" failed${said}` };
}

/** The line of stderr most likely to name the cause. */
function complaint(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => line.trim());
  const line = lines.find((candidate) => /^\w*error\b.*: /i.test(candidate)) ?? lines.at(-1);
  return line ? ` It said: ${shorten(line)}` : '';
}
