import { posix } from 'node:path';
import { classifyTestFile } from '../../git/protect.js';
import type { Change } from './change.js';
import type { Runner } from './runners/runner.js';

/** Which tests a cell's check runs. */
export interface Suite {
  /** `given`: whatever the user's command runs, since it takes no files. */
  kind: 'whole' | 'changed' | 'given';
  run: string;
  tests: string[];
  /** Null: the engine's default, the oracle's changed data and helpers. */
  fixtures: string[] | null;
}

const TAKES_FILES = /\$\{?[@*1]|\bfor \w+;? do\b/;
const TEST_FOLDER = /^(?:.*?\/)??(?:tests?|__tests__|testing|spec)(?=\/)/;
const NOT_OURS = /(?:^|\/)(?:node_modules|vendor|third_party|examples?|templates?|fixtures?)\//;

/** A glob for a test file and its like. In a test folder the engine tells tests from helpers; elsewhere the name must. */
function globOf(path: string): string {
  const folder = TEST_FOLDER.exec(path)?.[0];
  if (folder) return `${folder}/**/*${posix.extname(path)}`;
  const top = path.includes('/') ? `${path.split('/', 1)[0]}/**/` : '';
  const name = posix.basename(path);
  const pattern = /^test_.*\.py$/.test(name) ? 'test_*.py' : name.replace(/^.+(?=[._](?:test|spec)\.\w+$)/, '*');
  return pattern === name ? path : `${top}${pattern}`;
}

/** The whole suite, and the changed tests alone. Either is null if it has no file to run. */
export function suitesOf(change: Change, runner: Runner): Record<'whole' | 'changed', Suite | null> {
  const { oracle, hidden } = change;
  const runs = (path: string) => oracle.paths.has(path) && classifyTestFile(path) === 'test' && runner.takes(path);
  // A test whose snapshot changed is a changed test.
  const owners = hidden.map((path) => path.replace(/__snapshots__\/([^/]+)\.snap$/, '$1'));
  const tests = [...new Set(owners)].filter(runs);
  const rest = hidden.filter((path) => !runs(path) && oracle.paths.has(path));
  const fixtures = rest.every((path) => classifyTestFile(path) === 'fixture') ? null : rest;
  const suite = (kind: Suite['kind'], run: string, files: string[]): Suite => ({ kind, run, tests: files, fixtures });

  if (!runner.runAll && !TAKES_FILES.test(runner.run))
    return { whole: suite('given', runner.run, tests), changed: null };
  const hasInline = runner.inline !== undefined && change.tests.some(({ path }) => classifyTestFile(path) === null);
  const changed = tests.length > 0 || hasInline ? suite('changed', runner.run, tests) : null;
  // Tests that were only removed, or that another runner takes, cannot fail at base.
  if (!changed && !rest.some((path) => classifyTestFile(path) === 'fixture')) return { whole: null, changed };
  if (runner.runAll) return { whole: suite('whole', runner.runAll, tests), changed };
  // A command of the user's takes every kind of file, so the changed tests say which kinds it is for.
  const endings = new Set(tests.map((path) => posix.extname(path)));
  const isAlike = (path: string) => runner.name !== '--test' || endings.size === 0 || endings.has(posix.extname(path));
  const all = [...oracle.paths].filter((path) => runs(path) && isAlike(path) && !NOT_OURS.test(path));
  const globs = [...new Set([...all, ...tests].map(globOf))];
  return { whole: globs.length > 0 ? suite('whole', runner.run, globs) : null, changed };
}
