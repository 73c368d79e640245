import type { TestCase } from './types.js';

/** Returns a function from an entry of `expect:` to the tests that it names: by id, by name or as a pytest node id. */
export function listedIn(tests: TestCase[]): (entry: string) => TestCase[] {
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
