import { readReport } from '../../engine/checks/read.js';
import { countsOf, isFailure } from '../../engine/checks/status.js';

export const read = (format, text, rest = {}) =>
  readReport({ format, text, stderr: '', exitCode: 0, timedOut: false, strip: ['/ws/tree'], ...rest });

export const statuses = ({ tests }) => Object.fromEntries(tests.map(({ id, status }) => [id, status]));

/** A check's report from a map of id -> status, or id -> the fields of a test. */
export function report(cases, rest = {}) {
  const tests = Object.entries(cases).map(([id, fields]) => ({
    id,
    name: id
      .split(' > ')
      .at(-1)
      .replace(/ #\d+$/, ''),
    ...(typeof fields === 'string' ? { status: fields } : fields),
  }));
  const exitCode = tests.some(isFailure) ? 1 : 0;
  return { check: 'acceptance', tests, counts: countsOf(tests), complete: true, obstacle: null, exitCode, ...rest };
}

export const blocked = (kind) => report({}, { complete: false, exitCode: 1, obstacle: { kind, detail: `(${kind})` } });

export const failedFile = { status: 'failed', fileEntry: true };
