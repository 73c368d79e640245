import { escapePattern } from '../base/redactor.js';
import { isFailure } from './status.js';
import { computedIds, type TestSource } from './test-sources.js';
import type { Expectation, Family, TestCase } from './types.js';

/* Which test of a report is the one that a cell expects. */

/** Returns a function from an entry of `expected` to the tests that it stands for. */
export function finder(tests: TestCase[], expectation: Partial<Expectation>): (entry: string) => TestCase[] {
  if (expectation.listed) return listedIn(tests);
  const byId = new Map(tests.map((test) => [test.id, [test]]));
  for (const [id, test] of renamedIn(tests, expectation).passes) byId.set(id, [test]);
  return (id) => byId.get(id) ?? [];
}

/** A function's name and its parameters, as pytest and JUnit write them: `test_a[1-x]`, `adds(int)[2]`, `[3] x`. */
const WITH_PARAMETERS = /^(?:\S*?::)*[\w$]*(?:\([^()]*\))?\[(?=.*\])/;

/** Groups the tests whose ids a correct solution may change. The most particular pattern comes first. */
export function familiesOf(tests: TestCase[], expected: string[], sources: TestSource[]): Family[] {
  const computed = computedIds(sources, tests);
  const isExpected = new Set(expected);
  const families = new Map<string, Family>();
  for (const test of tests) {
    if (test.fileEntry || test.inline) continue;
    const stem = WITH_PARAMETERS.exec(test.name)?.[0];
    const before = test.id.slice(0, test.id.lastIndexOf(test.name));
    const pattern = stem ? `${escapePattern(before + stem)}.*` : computed(test);
    if (pattern === null) continue;
    const family = families.get(pattern) ?? { pattern, expected: [], failures: [] };
    families.set(pattern, family);
    if (isExpected.has(test.id)) family.expected.push(test.id);
    else if (isFailure(test) && test.message) family.failures.push({ id: test.id, message: test.message });
  }
  return [...families.values()].sort((a, b) => b.pattern.length - a.pattern.length);
}

/**
 * Pairs each id that a report lacks with a new case of the same family, one for one. So a list in the solution may
 * have another order, other words or more entries, and never fewer. A tolerated failure is known by its message.
 */
export function renamedIn(tests: TestCase[], { families = [], expected, tolerated }: Partial<Expectation>) {
  const passes = new Map<string, TestCase>();
  const failures = new Set<TestCase>();
  if (families.length === 0) return { passes, failures };
  const present = new Set(tests.map(({ id }) => id));
  const known = new Set([expected, tolerated].flat());
  let fresh = tests.filter(({ id, fileEntry }) => !known.has(id) && !fileEntry);
  for (const family of families) {
    const pattern = new RegExp(`^${family.pattern}$`);
    const own = fresh.filter(({ id }) => pattern.test(id));
    if (own.length === 0) continue;
    fresh = fresh.filter(({ id }) => !pattern.test(id));
    const passing = own.filter(({ status }) => status === 'passed');
    const missing = family.expected.filter((id) => !present.has(id));
    for (const [index, test] of passing.slice(0, missing.length).entries()) passes.set(missing[index] ?? '', test);
    for (const { message } of family.failures.filter(({ id }) => !present.has(id))) {
      const same = own.find((test) => isFailure(test) && test.message === message && !failures.has(test));
      if (same) failures.add(same);
    }
  }
  return { passes, failures };
}

/** Returns a function from an entry of `expect:` to the tests that it names: by id, by name or as a pytest node id. */
function listedIn(tests: TestCase[]): (entry: string) => TestCase[] {
  // Imported lists have thousands of entries, so no entry may scan every test.
  const index = new Map<string, TestCase[]>();
  for (const test of tests) {
    for (const key of new Set([test.id, test.name, withoutParameters(test.name)])) {
      const known = index.get(key);
      if (known) known.push(test);
      else index.set(key, [test]);
    }
  }
  return (entry) => {
    const direct = (index.get(entry) ?? []).filter(({ id, name }) => id === entry || name === entry);
    const node = direct.length === 0 && nodeId(entry);
    if (!node) return direct;
    const named = index.get(node.name) ?? [];
    const exact = named.filter((test) => classOf(test) === node.classname);
    // pytest's rootdir decides how many leading folders a classname has.
    return exact.length > 0 ? exact : named.filter((test) => endAlike(classOf(test), node.classname));
  };
}

const withoutParameters = (name: string) => name.replace(/\[.*$/s, '');

const endAlike = (a: string, b: string) => a.endsWith(`.${b}`) || b.endsWith(`.${a}`);

/** `tests/test_a.py::Suite::test_b[x]` is `test_b[x]` in the class `tests.test_a.Suite`. Parameters may hold `::`. */
function nodeId(entry: string): { classname: string; name: string } | null {
  const plain = withoutParameters(entry);
  const [file = '', ...scopes] = plain.split('::');
  const name = scopes.pop();
  if (name === undefined || !file.endsWith('.py')) return null;
  const module = file.replace(/^\.\/|\.py$/g, '').replaceAll('/', '.');
  return { classname: [module, ...scopes].join('.'), name: name + entry.slice(plain.length) };
}

function classOf({ id, name }: TestCase): string {
  const suites = id.slice(0, Math.max(id.lastIndexOf(` > ${name}`), 0));
  return suites.split(' > ').at(-1) ?? '';
}
