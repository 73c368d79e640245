import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { LIMITS } from '../base/limits.js';
import { escapePattern } from '../base/redactor.js';
import { withoutBom } from '../base/text.js';
import { buildErrorOf, compilerLines, notBuilt } from './build-errors.js';
import { REPORTS, type ReportFormat } from './formats/index.js';
import { occurrenceNamer, type Parsed, type ParsedTest, type Surroundings } from './formats/parsed.js';
import { placeOf } from './place.js';
import { stopIn, unloadedIn } from './runners.js';
import { countsOf, EXIT_CODE_TEST, isFailure } from './status.js';
import type { CheckReport, Obstacle, TestCase } from './types.js';

export interface CheckOutput {
  format: ReportFormat;
  /** $TRIAL_REPORT if the check wrote it, else its stdout. */
  text: string;
  /** Its stdout, if that is not the report. */
  stdout?: string;
  stderr: string;
  exitCode: number | null;
  timedOut: boolean;
  /** Absolute paths of the workspace, which names must not depend on. */
  strip: string[];
  /** `$TRIAL_INPUTS`, where a check's own script may lie. */
  inputs?: string;
  /** The ids that the check gave when the cell was admitted. They help to tell the runner's lines from others. */
  known?: string[];
}

export type Reading = Pick<
  CheckReport,
  'tests' | 'counts' | 'complete' | 'obstacle' | 'stopped' | 'buildError' | 'unloaded'
>;

type Clean = (text: string) => string;

const MESSAGE_LINES = 8;
const MESSAGE_LENGTH = 600;
const TRACE_LENGTH = 50_000;

/** Turns what a check printed into tests with stable ids. Bad input is an obstacle, never an exception. */
export async function readReport(output: CheckOutput): Promise<Reading> {
  const clean = cleaner(output.strip);
  const parsed = await parse(output, clean);
  const tests = identify(parsed.tests, clean, cleaner([...output.strip, output.inputs ?? '']));
  const findings = findingsIn(output, tests, clean);
  const obstacle = obstacleOf(output, { tests, ...findings }, parsed.problem);
  return {
    tests,
    counts: countsOf(tests),
    complete: parsed.complete && !output.timedOut && output.exitCode !== null,
    obstacle: obstacle && { ...obstacle, detail: clean(obstacle.detail) },
    ...findings,
    ...(parsed.stopped && { stopped: clean(parsed.stopped) }),
  };
}

async function parse({ format, text, stderr, exitCode, known }: CheckOutput, clean: Clean): Promise<Parsed> {
  if (format !== 'exit-code') {
    const headings = known && headingsOf(known, clean);
    return (await REPORTS[format].reader()).parse(withoutBom(text), { stderr, headings });
  }
  const name = EXIT_CODE_TEST;
  const status = exitCode === 0 ? 'passed' : 'failed';
  const message = `${ending(exitCode)}\n${(stderr.trim() || text.trim()).split('\n').slice(-5).join('\n')}`;
  return { tests: [{ path: [name], name, status, message, trace: `${stderr}\n${text}` }], complete: true };
}

/** The headings in the ids of tape's points, which are a heading, its occurrence and a position. */
function headingsOf(ids: string[], clean: Clean): Surroundings['headings'] {
  const names = new Set(ids.flatMap((id) => /^(.+?)(?: #\d+)? > \d+$/.exec(id)?.[1] ?? []));
  // A heading may itself end like an occurrence, as "issue #12" does.
  const keyOf = (name: string) => unbroken(clean(name)).replace(/ #\d+$/, '');
  const repeated = new Set([...names].map(keyOf));
  if (names.size === 0) return undefined;
  return {
    has: (name) => repeated.has(keyOf(name)),
    allAmong: (seen) => new Set(seen.map(keyOf)).size === repeated.size,
  };
}

/** What a failed run printed beside its report: a compiler's error, a load error, or that it stopped early. */
function findingsIn(output: CheckOutput, tests: TestCase[], clean: Clean): Partial<Reading> {
  const { format, exitCode, text, stdout = text, stderr } = output;
  const failures = tests.filter(isFailure);
  const all = clean(exitCode === 0 && failures.length === 0 ? stderr : `${stderr}\n${stdout}`);
  // What a failed test printed may quote a compiler.
  const buildError = exitCode !== 0 && (failures.length === 0 || format === 'exit-code') && compilerLines(all);
  const stopped = exitCode !== 0 && format !== 'exit-code' && stopIn(all);
  const unloaded = unloadedIn(all)
    .filter(({ id }) => !failures.some((test) => test.fileEntry && test.id.includes(id)))
    .slice(0, LIMITS.listedFailures)
    .map(({ id, message }) => ({ id: shorten(id), message: shorten(message) }));
  return {
    ...(buildError && { buildError: shorten(buildError) }),
    ...(stopped && { stopped }),
    ...(unloaded.length > 0 && { unloaded }),
  };
}

const ending = (exitCode: number | null) => (exitCode === null ? 'killed by a signal' : `exit code ${exitCode}`);

/** Removes workspace paths, colours and control characters. */
function cleaner(strip: string[]): Clean {
  const folders = strip
    .map((path) => path.replace(/\/+$/, ''))
    .filter(Boolean)
    .flatMap((path) => [pathToFileURL(path).href, path])
    // On macOS /private/var/x and /var/x are one folder, and the longer has to go first.
    .sort((a, b) => b.length - a.length)
    .map(escapePattern);
  const workspace = new RegExp(`(?<![\\w.])(?:${folders.join('|')})(/|(?![\\w-]))`, 'g');
  return (text) => {
    const plain = stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, '');
    return folders.length > 0 ? plain.replace(workspace, (_, slash) => (slash ? '' : '.')) : plain;
  };
}

const unbroken = (text: string) => text.replace(/[\n\t]/g, ' ').trim();

function identify(parsed: ParsedTest[], clean: Clean, cleanTrace: Clean): TestCase[] {
  const unique = occurrenceNamer();
  const tidy = (text: string) => unbroken(clean(text));
  return parsed.map(({ path, name, status, message, trace, fileEntry, inline }) => {
    const id = unique(path.map(tidy).filter(Boolean).join(' > ') || 'unnamed');
    const test: TestCase = { id, name: tidy(name), status };
    if (message?.trim() && (isFailure(test) || (fileEntry && status === 'skipped')))
      test.message = shorten(clean(message));
    const place = isFailure(test) && placeOf(cleanTrace((trace || message || '').slice(0, TRACE_LENGTH)));
    if (place) test.place = place;
    if (fileEntry) test.fileEntry = true;
    if (inline) test.inline = true;
    return test;
  });
}

/** Cuts between words: half of a secret would get past redaction, which comes later. */
function shorten(message: string): string {
  const lines = message.trim().split('\n', MESSAGE_LINES).join('\n');
  if (lines.length <= MESSAGE_LENGTH) return lines;
  return `${lines.slice(0, MESSAGE_LENGTH).replace(/\S+$/, '')}…`;
}

function obstacleOf(
  output: CheckOutput,
  reading: Pick<Reading, 'tests' | 'buildError'>,
  problem?: string,
): Obstacle | null {
  const { format, exitCode, timedOut } = output;
  const { tests } = reading;
  const merged = format !== 'exit-code' && REPORTS[format].mergesStreams;
  const stderr = output.stderr || (merged ? (output.stdout ?? output.text) : '');
  if (timedOut) return { kind: 'timeout', detail: 'The check ran past its timeout.' };
  if (exitCode === 126 || exitCode === 127) {
    const cause = exitCode === 127 ? 'A command was not found' : 'A command could not be executed';
    return { kind: 'not-runnable', detail: `${cause} (exit code ${exitCode}).${complaint(stderr)}` };
  }
  const buildError = tests.every((test) => test.fileEntry && isFailure(test)) && buildErrorOf(reading);
  if (buildError) return { kind: 'build', detail: notBuilt(buildError) };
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
