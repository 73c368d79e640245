import { posix } from 'node:path';
import { mapAt, textsAt, valueAt } from '../../../base/json.js';
import type { Tree } from '../history.js';
import { readToml } from './runner.js';

/* Python has many places to declare a dependency. This file reads them all into lists of pip's requirements. */

const TEST_NAMES = ['tests', 'test', 'testing', 'unit'];
const DEV_NAMES = ['dev', 'develop', 'development'];

/** Options in pytest's settings, and the plugins without which it refuses them. */
const PLUGINS = {
  'pytest-cov': /--cov\b/,
  'pytest-xdist': /(?:\s|")-n ?(?:auto|\d)|--numprocesses/,
  'pytest-timeout': /--timeout\b/,
  'pytest-benchmark': /--benchmark-/,
  'pytest-asyncio': /asyncio[_-]mode/,
};

/** A package's name, in the form in which two names are compared. */
export const nameOf = (requirement: string): string =>
  (/^[\w.-]*/.exec(requirement)?.[0] ?? '').toLowerCase().replace(/[_.]+/g, '-');

const linesOf = (text = ''): string[] =>
  text
    .replace(/\\\r?\n/g, ' ')
    .split('\n')
    .map((line) => line.replace(/(?:^|\s)#.*|\s--hash=\S+/g, '').trim())
    .filter(Boolean);

/** Python's INI: section -> key -> value. An indented line continues a value. */
function parseIni(text: string): Record<string, Record<string, string> | undefined> {
  const sections = text.split(/^\[(.+)\][ \t\r]*$/m).slice(1);
  const entriesOf = (body = '') =>
    [...body.matchAll(/^([\w.-]+)[ \t]*[=:](.*(?:\r?\n(?:[ \t#].*|(?=\r?\n)))*)/gm)].map(([, key, value]) => [
      key,
      value,
    ]);
  return Object.fromEntries(
    sections.flatMap((name, at) => (at % 2 ? [] : [[name, Object.fromEntries(entriesOf(sections[at + 1]))]])),
  );
}

/** The requirements in these lines, with those of the files that they include. Local paths and options are left out. */
async function expand(tree: Tree, lines: string[], folder = '.', above: string[] = []): Promise<string[]> {
  const found: string[] = [];
  for (const line of lines) {
    const included = /^(?:-r|--requirement)[ =]*(?:\{toxinidir\}\/)?(\S+)/.exec(line)?.[1];
    const path = included && posix.join(folder, included);
    if (path && !above.includes(path))
      found.push(...(await expand(tree, linesOf(await tree.read(path)), posix.dirname(path), [...above, path])));
    // tox starts a line that holds for some environments with their names.
    else if (/^\w[\w.-]*\s*(?:$|[[(<>=~;@]|!=)/.test(line) && !line.includes('{')) found.push(line);
  }
  return found;
}

export async function readRequirements(tree: Tree) {
  const project = await readToml(tree, 'pyproject.toml');
  const [config, tox] = [parseIni(await tree.read('setup.cfg')), parseIni(await tree.read('tox.ini'))];
  const tool = mapAt(project, 'tool');
  const name = nameOf(
    textsAt(project, 'project', 'name')[0] ?? textsAt(tool, 'poetry', 'name')[0] ?? config.metadata?.name?.trim() ?? '',
  );
  // Poetry's way to write versions is not pip's.
  const poetry = (...keys: string[]) =>
    Object.entries(mapAt(tool, 'poetry', ...keys)).flatMap(([key, value]) =>
      key === 'python' || valueAt(value, 'optional') || valueAt(value, 'path') ? [] : key,
    );
  const extra = (key: string) => [
    ...textsAt(project, 'project', 'optional-dependencies', key),
    ...textsAt(tool, 'poetry', 'extras', key),
    ...linesOf(config['options.extras_require']?.[key]),
  ];
  const group = (key: string, above: string[] = []): string[] => [
    ...[valueAt(project, 'dependency-groups', key) ?? []].flat().flatMap((item) => {
      if (typeof item === 'string') return item;
      return textsAt(item, 'include-group').flatMap((other) =>
        above.includes(other) ? [] : group(other, [...above, key]),
      );
    }),
    ...poetry('group', key, 'dependencies'),
    ...poetry(`${key}-dependencies`),
  ];
  const files = (names: string[]) =>
    [...tree.paths]
      .filter((path) =>
        new RegExp(`^(?:requirements[-_/](?:${names.join('|')})|(?:${names.join('|')})[-_/]requirements)\\.txt$`).test(
          path,
        ),
      )
      .map((path) => `-r ${path}`);
  const declared = (names: string[]) => [
    ...names.flatMap((key) => [
      ...extra(key),
      ...group(key),
      ...textsAt(tool, 'pdm', 'dev-dependencies', key),
      ...textsAt(tool, 'hatch', 'envs', key, 'dependencies'),
    ]),
    ...files(names),
  ];
  const forTests = [
    ...declared(TEST_NAMES),
    ...linesOf(tox.testenv?.deps),
    ...linesOf(tox.testenv?.extras).flatMap(extra),
    ...textsAt(tool, 'tox', 'env_run_base', 'deps'),
    ...textsAt(tool, 'hatch', 'envs', 'hatch-test', 'extra-dependencies'),
  ];
  const forDevelopers = [
    ...declared(DEV_NAMES),
    ...textsAt(tool, 'uv', 'dev-dependencies'),
    ...textsAt(tool, 'hatch', 'envs', 'default', 'dependencies'),
  ];
  const settings = JSON.stringify([
    tool.pytest,
    config['tool:pytest'],
    tox.pytest,
    parseIni(await tree.read('pytest.ini')),
  ]);
  const plugins = Object.entries(PLUGINS).flatMap(([plugin, sign]) => (sign.test(settings) ? plugin : []));

  // An extra may name the project itself, for its other extras. The published package would hold the answer.
  const withoutItself = (list: string[], above: string[] = []): string[] =>
    list.flatMap((line) => {
      if (nameOf(line) !== name) return line;
      const keys = (/\[(.*?)\]/.exec(line)?.[1]?.match(/[\w.-]+/g) ?? []).filter((key) => !above.includes(key));
      return withoutItself(keys.flatMap(extra), [...above, ...keys]);
    });
  const listed = async (lines: string[]) => [...new Set(withoutItself(await expand(tree, lines)))];
  const setupScript = await tree.read('setup.py');
  const hasBackend = valueAt(project, 'build-system', 'requires') !== undefined;
  return {
    isPackage: (name !== '' || tree.paths.has('setup.py')) && valueAt(tool, 'poetry', 'package-mode') !== false,
    runtime: await listed([
      ...textsAt(project, 'project', 'dependencies'),
      ...poetry('dependencies'),
      ...linesOf(config.options?.install_requires),
      ...['-r requirements.txt', ...files(['base'])],
    ]),
    /** The tools for developers are many and slow to install, so they stand in only where the tests have no list. */
    tests: await listed([...(forTests.length > 0 ? forTests : forDevelopers), ...plugins]),
    build: await listed(hasBackend ? textsAt(project, 'build-system', 'requires') : ['setuptools', 'wheel']),
    plugins,
    extras: TEST_NAMES.filter((key) => extra(key).length > 0),
    groups: TEST_NAMES.filter((key) => group(key).length > 0),
    /** setup.py is a program, so only pip can tell what its extra for tests holds. */
    scriptExtra: TEST_NAMES.find((key) =>
      new RegExp(`extras_require[^]*["']${key}["']\\s*[:\\]]`, 'i').test(setupScript),
    ),
  };
}
export type Requirements = Awaited<ReturnType<typeof readRequirements>>;
