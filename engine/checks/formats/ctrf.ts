import { endOfObject } from '../../base/json.js';
import type { TestStatus } from '../types.js';
import { namesScript, type Parsed, type ParsedTest, unreadable } from './parsed.js';

const STATUSES = new Map<unknown, TestStatus>([
  ['passed', 'passed'],
  ['failed', 'failed'],
  ['skipped', 'skipped'],
  ['pending', 'skipped'],
]);

const isText = (value: unknown): value is string => typeof value === 'string';

/** Reads `results.tests` of each report in the text. The summary is never read. */
export function parse(text: string): Parsed {
  const tests: ParsedTest[][] = [];
  // A package manager, and the code under test, print their own lines around the report, and those may be JSON too.
  const opening = /\{\s*"(?:results|reportFormat|specVersion|reportId|generatedBy)"\s*:/g;
  let start = opening.exec(text)?.index ?? text.search(/^[ \t]*\{/m);
  if (start < 0) return unreadable('there is no JSON object');
  while (start >= 0) {
    const end = endOfObject(text, start);
    let entries: unknown;
    try {
      entries = JSON.parse(text.slice(start, end)).results?.tests;
    } catch (error) {
      return unreadable(`the JSON is not valid (${(error as Error).message})`);
    }
    if (!Array.isArray(entries)) return unreadable('"results.tests" is not a list');
    const nameless = entries.findIndex((entry) => !isText(entry?.name));
    if (nameless >= 0) return unreadable(`results.tests[${nameless}] has no name`);
    tests.push(entries.map(testOf));
    opening.lastIndex = end;
    start = opening.exec(text)?.index ?? -1;
  }
  return { tests: tests.flat(), complete: true };
}

function testOf(entry: { name: string } & Record<string, unknown>): ParsedTest {
  const { name, suite, filePath, status, message, trace } = entry;
  const suites = [suite].flat().filter(isText);
  return {
    path: [...(suites.length > 0 ? suites : [filePath].filter(isText)), name],
    name,
    // `other`, or a status that CTRF does not define, must not pass for a harmless skip.
    status: STATUSES.get(status) ?? 'errored',
    message: [message, trace].find(isText),
    trace: [trace].find(isText),
    fileEntry: namesScript(name) && (name === filePath || name.startsWith('/')),
  };
}
