import type { TestStatus } from '../types.js';
import { namesScript, type Parsed, type ParsedTest, unreadable } from './parsed.js';

const STATUSES = new Map<unknown, TestStatus>([
  ['passed', 'passed'],
  ['failed', 'failed'],
  ['skipped', 'skipped'],
  ['pending', 'skipped'],
]);

const isText = (value: unknown): value is string => typeof value === 'string';

/** Reads `results.tests`. The summary is never read. */
export function parse(text: string): Parsed {
  // A package manager prints its own lines around the report.
  const start = text.search(/^[ \t]*\{/m);
  if (start < 0) return unreadable('there is no JSON object');
  let entries: unknown;
  try {
    entries = JSON.parse(text.slice(start, text.lastIndexOf('}') + 1)).results?.tests;
  } catch (error) {
    return unreadable(`the JSON is not valid (${(error as Error).message})`);
  }
  if (!Array.isArray(entries)) return unreadable('"results.tests" is not a list');
  const nameless = entries.findIndex((entry) => !isText(entry?.name));
  if (nameless >= 0) return unreadable(`results.tests[${nameless}] has no name`);
  return { tests: entries.map(testOf), complete: true };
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
    fileEntry: namesScript(name) && (name === filePath || name.startsWith('/')),
  };
}
