import { inspect, stripVTControlCharacters } from 'node:util';
import { Parser, type Result } from 'tap-parser';
import { isFailure } from '../status.js';
import type { TestStatus } from '../types.js';
import { namesScript, occurrenceNamer, type Parsed, type ParsedTest, type Surroundings, unreadable } from './parsed.js';
import { isTape, numberedPointsOnly, PLAN, POINT, VERSION, withoutNoiseInTape } from './tap-noise.js';

/** tap-parser recurses once for each four spaces. */
const TOO_DEEP = /^ {404} *(?:(?:not )?ok|#|\d+\.\.|Bail out!|pragma|TAP version)/;

export function parse(text: string, { headings }: Surroundings): Parsed {
  // tap-parser stops reading for good at a line that holds a lone CR or a Unicode line separator.
  const plain = stripVTControlCharacters(text).replace(/[\u2028\u2029]/g, ' ');
  const lines = plain.split(/\r\n|[\r\n]/).map((line) => line.trimEnd());
  if (lines.some((line) => TOO_DEEP.test(line))) return unreadable('subtests are nested over 100 deep');
  const own = withoutNoiseInTape(lines, headings);
  const asPrinted = parseLines(own);
  if (asPrinted.complete) return asPrinted;
  // Lines are taken for noise only if the report is whole without them.
  const numbered = parseLines(numberedPointsOnly(own));
  return numbered.complete ? numbered : asPrinted;
}

function parseLines(lines: string[]): Parsed {
  const nameHeading = occurrenceNamer();
  const streams = splitStreams(lines).map((stream) => {
    const parser = new Parser();
    const level = follow(parser, isTape(stream) ? nameHeading : null);
    parser.end(`${stream.join('\n')}\n`);
    return level();
  });
  return { tests: streams.flatMap(({ tests }) => tests), complete: streams.every(({ complete }) => complete) };
}

/** A loop over test files prints several streams, and a TAP parser ignores whatever follows the first one's plan. */
function splitStreams(lines: string[]): string[][] {
  let current = { lines: [] as string[], started: false, points: false, planned: false, ended: false };
  const streams = [current.lines];
  for (const line of lines) {
    const [version, plan, point] = [VERSION.test(line), PLAN.test(line), POINT.test(line)];
    const opensTest = point || /^(?: {4})?# Subtest/.test(line);
    if ((version && current.started) || (plan && current.planned) || (opensTest && current.ended)) {
      current = { lines: [], started: false, points: false, planned: false, ended: false };
      streams.push(current.lines);
    }
    current.lines.push(line);
    current.started ||= version || plan || point;
    current.points ||= point;
    current.planned ||= plan;
    current.ended ||= plan && (current.points || line.startsWith('1..0'));
  }
  return streams;
}

/** Collects one level of nesting. Call the returned function once the parser has passed the level's end. */
function follow(parser: Parser, nameHeading: ((heading: string) => string) | null): () => Parsed {
  const tests: ParsedTest[] = [];
  let child: { parser: Parser; read: () => Parsed } | null = null;
  let heading = { name: '', key: '', position: 0 };
  let childrenComplete = true;
  // node:test says only "test failed" of a file that does not load, after comments that hold the error.
  let thrown: string | undefined;

  const closeChild = (name?: string): ParsedTest[] => {
    if (!child) return [];
    const { tests: inner, complete } = child.read();
    const suite = name || child.parser.name;
    child = null;
    if (inner.length > 0 && !complete) childrenComplete = false;
    for (const test of inner) tests.push({ ...test, path: [suite, ...test.path] });
    return inner;
  };

  parser.on('child', (inner: Parser) => {
    closeChild();
    child = { parser: inner, read: follow(inner, null) };
  });
  parser.on('comment', (comment: string) => {
    const name = comment.replace(/^#\s*/, '').trim();
    if (/^\w*Error\b.*: /.test(name)) thrown = name;
    if (nameHeading) heading = { name, key: nameHeading(name), position: 0 };
  });
  parser.on('assert', (point: Result) => {
    const name = point.name.replace(/^Subtest: /, '');
    const inner = closeChild(name);
    const test = {
      path: [name || `test ${point.id}`],
      name,
      status: statusOf(point),
      message: messageOf(point),
      trace: traceOf(point),
    };
    if (inner.length > 0) {
      if (failsByItself(point, inner)) tests.push({ ...test, fileEntry: true });
    } else if (nameHeading) {
      // tape words a point after the values that it compared, which differ between correct solutions.
      heading.position += 1;
      const message = [name, test.message].filter(Boolean).join('\n');
      tests.push({ ...test, path: [heading.key, String(heading.position)], name: heading.name, message });
    } else if (point.diag?.type === 'suite') {
      if (test.status !== 'passed') tests.push({ ...test, fileEntry: true });
    } else if (parser.level === 0 && namesScript(name)) {
      tests.push({ ...test, message: thrown ?? test.message, fileEntry: true });
    } else tests.push(test);
    thrown = undefined;
  });

  return () => {
    closeChild();
    const planMet = parser.planStart !== -1 && parser.planEnd - parser.planStart + 1 === parser.count;
    return { tests, complete: planMet && !parser.syntheticPlan && !parser.bailedOut && childrenComplete };
  };
}

function statusOf(point: Result): TestStatus {
  if (point.skip || point.todo) return 'skipped';
  return point.ok ? 'passed' : 'failed';
}

/** A parent whose hook or own body threw. Counting leaves alone would read it as green. */
function failsByItself(point: Result, inner: ParsedTest[]): boolean {
  if (statusOf(point) !== 'failed') return false;
  return !inner.some(isFailure) || ['hookFailed', 'testCodeFailure'].includes(point.diag?.failureType);
}

function messageOf({ ok, diag }: Result): string | undefined {
  if (ok || !diag) return undefined;
  const said = diag.error ?? diag.message;
  if (typeof said === 'string') return said;
  // `inspect` tells 'true' from true, and copes with a value that YAML aliases have made circular.
  const shown = (key: string) => `${key}: ${inspect(diag[key], { breakLength: Number.POSITIVE_INFINITY })}`;
  return ['expected', 'actual']
    .filter((key) => key in diag)
    .map(shown)
    .join('\n');
}

/** tape and vitest give the assertion's place as `at`, node-tap as a map, and node:test only in the stack. */
function traceOf({ ok, diag }: Result): string | undefined {
  if (ok || !diag) return undefined;
  const at = diag.at?.fileName ? `${diag.at.fileName}:${diag.at.lineNumber}` : diag.at;
  return [at, diag.stack].filter((text) => typeof text === 'string').join('\n');
}
