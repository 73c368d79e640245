import { parsePatch } from '../../git/patch.js';
import { classifyTestFile, protector } from '../../git/protect.js';
import type { Instance } from './instances.js';

/** How a repository's lists name its tests. `templates/swebench/run-tests.py` reports them the same way. */
export type Style = 'pytest' | 'bare' | 'django' | 'own';

export function styleOf({ repo, expected }: Instance): Style {
  if (repo === 'django/django') return 'django';
  return expected.some((name) => name.includes('::')) ? 'pytest' : 'bare';
}

/** The lists were read from logs, so they hold names that were cut at a space, and scraps such as `[100%]`. */
function namesOf(expected: string[], style: Style): string[] {
  if (style === 'own') return expected;
  // From Python 3.11, unittest repeats the method inside the brackets.
  if (style === 'django') return expected.map((name) => name.trim().replace(/^(\w+) \((.+)\.\1\)$/, '$1 ($2)'));
  return expected.map((name) => name.trim().replace('::()::', '::').replace(/\s.*/s, ''));
}

function argumentsOf(files: string[], names: string[], style: Style): string[] {
  if (style === 'pytest') return [...new Set(names.flatMap((name) => /^(.+?)::/.exec(name)?.[1] ?? []))];
  const modules = files.filter((path) => path.endsWith('.py'));
  if (style === 'django') return modules;
  const tests = files.filter((path) => classifyTestFile(path) === 'test');
  return tests.length > 0 ? tests : modules;
}

/** The keys of a cell that decide its grading, and the entries of its lists that are no test's name. */
export function gradingOf(instance: Instance, style: Style) {
  const all = [...new Set(namesOf(instance.expected, style))];
  const isScrap = (name: string) => style === 'pytest' && name.startsWith('[');
  const expect = all.filter((name) => !isScrap(name));
  // SWE-bench's own harness accepts a PASS_TO_PASS test that is skipped.
  const mustRun = [...new Set(namesOf(instance.failToPass, style))].filter((name) => !isScrap(name));
  const changed = parsePatch(Buffer.from(instance.testPatch));
  const present = changed.filter(({ deleted }) => !deleted).map(({ path }) => path);
  const tests = argumentsOf(present, expect, style);
  const fixtures = changed.map(({ path }) => path).filter((path) => !tests.includes(path));
  // The data set says what is solution and what is test, also where a name suggests otherwise.
  const isProtected = protector([]);
  const exempt = parsePatch(Buffer.from(instance.patch)).flatMap(({ path }) => (isProtected(path) ? `!${path}` : []));
  return {
    keys: {
      tests,
      fixtures,
      protect: exempt.length > 0 ? exempt : undefined,
      expect,
      mustRun: mustRun.length < expect.length ? mustRun : undefined,
    },
    scraps: all.filter(isScrap),
  };
}
