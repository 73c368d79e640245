import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { sortManifests, withTestDependencies } from '../../engine/git/test-dependencies.js';

const json = JSON.stringify;

/** What is laid over a tree with the files `work`, given the oracle's changes as path -> [before, after]. */
async function laidOver(work, oracle, code = {}) {
  const changes = Object.entries(oracle).map(([path, [before, after]]) => ({ path, before, after }));
  const { carried, doubtful } = await sortManifests(changes, { source: '', tests: '', paths: [], ...code });
  const read = (path) => work[path] ?? oracle[path][0];
  return { files: Object.fromEntries(await withTestDependencies(carried, read)), doubtful };
}

test("only the development part of package.json joins the work's own, and the lock file follows", async () => {
  const oracle = {
    'package.json': [
      json({ main: 'a' }),
      json({ main: 'fixed', dependencies: { x: '1' }, devDependencies: { t: '1' } }),
    ],
    'package-lock.json': [json({ packages: {} }), json({ packages: { t: { dev: true } } })],
  };
  const work = {
    'package.json': json({ main: 'a', dependencies: { mine: '2' } }),
    'package-lock.json': json({ packages: { mine: {} } }),
  };
  const { files } = await laidOver(work, oracle);
  expect(JSON.parse(files['package.json'])).toEqual({
    main: 'a',
    dependencies: { mine: '2' },
    devDependencies: { t: '1' },
  });
  expect(JSON.parse(files['package-lock.json']).packages).toEqual({ mine: {}, t: { dev: true } });
  expect((await laidOver({}, oracle)).files['package-lock.json']).toBe(oracle['package-lock.json'][1]);
  expect((await laidOver({ 'package.json': '{ broken' }, oracle)).files).toEqual({});
});

test('a group of pyproject.toml and a list of requirements gain and update their entries', async () => {
  const project = (version, tests) =>
    `[project]\nversion = "${version}"\n[dependency-groups]\ntests = ${json(tests)}\n`;
  const { files } = await laidOver(
    { 'pyproject.toml': project(1, ['pytest<7', 'mine']) },
    {
      'pyproject.toml': [project(1, ['pytest<7']), project(2, ['pytest>=8', 'freezegun'])],
      'requirements/tests.txt': ['', 'freezegun\n'],
    },
  );
  expect(json(parse(files['pyproject.toml']))).toBe(json(parse(project(1, ['mine', 'pytest>=8', 'freezegun']))));
  expect(files['requirements/tests.txt']).toBe('freezegun\n');
});

test("the runner's settings in a manifest come with the tests, and the work's own list of tests gives way", async () => {
  const crate = (...names) => `[package]\nname = "a"\n${names.map((name) => `[[test]]\nname = "${name}"\n`).join('')}`;
  const { files } = await laidOver(
    { 'Cargo.toml': crate('old', 'repro'), 'package.json': json({ scripts: { test: 'true', mine: 'x' } }) },
    {
      'Cargo.toml': [crate('old'), crate('old', 'new')],
      'package.json': [json({ scripts: { test: 'jest' } }), json({ scripts: { test: 'jest' }, jest: { a: 1 } })],
      'pyproject.toml': ['[project]\n', '[project]\n[tool.pytest.ini_options]\nmarkers = ["slow"]\n'],
    },
  );
  expect(parse(files['Cargo.toml']).test.map(({ name }) => name)).toEqual(['old', 'new']);
  expect(JSON.parse(files['package.json'])).toEqual({ scripts: { test: 'jest', mine: 'x' }, jest: { a: 1 } });
  expect(parse(files['pyproject.toml']).tool.pytest.ini_options.markers).toEqual(['slow']);
});

test('a test script that setup wrote stays', async () => {
  const [before, setUp] = ['jest', 'jest --ci'].map((test) => json({ scripts: { test } }));
  const changes = [{ path: 'package.json', before, after: before, setUp }];
  expect((await withTestDependencies(changes, () => `${setUp}\n`)).size).toBe(0);
  expect((await withTestDependencies(changes, () => before)).get('package.json')).toBe(setUp);
});

test("go.mod gains what the oracle's product does not import", async () => {
  const oracle = { 'go.mod': ['module m\n', 'module m\nrequire (\n\ta.dev/lib v1.0.0\n\ta.dev/check v2.0.0\n)\n'] };
  const { files } = await laidOver({}, oracle, { source: 'import "a.dev/lib/sub"' });
  expect(files).toEqual({ 'go.mod': 'module m\n\nrequire a.dev/check v2.0.0\n' });
});

test.each([
  ['pom.xml', '<a/>', '<a/>\n<scope>test</scope>', {}, true],
  ['requirements.txt', 'six\n', 'six\nfreeze-gun\n', { tests: 'import freeze_gun' }, true],
  ['requirements.txt', 'six\n', 'six\nattrs\n', { tests: 'import attrs', source: 'import attrs' }, false],
  ['setup.cfg', '[tool:pytest]\n[flake8]\n', '[tool:pytest]\nmarkers = slow\n[flake8]\n', {}, true],
  ['setup.cfg', '[tool:pytest]\n[flake8]\n', '[tool:pytest]\n[flake8]\nignore = E1\n', {}, false],
  ['CMakeLists.txt', '', 'add_executable(t tests/test_range.c)\n', { paths: ['tests/test_range.c'] }, true],
  ['CMakeLists.txt', '', 'add_library(l src/range.c)\n', { paths: ['tests/test_range.c'] }, false],
  ['package.json', '{}', json({ devDependencies: { sinon: '1' } }), { tests: "require('sinon')" }, false],
])('%s: whether something for the tests is left over', async (path, before, after, code, isDoubtful) => {
  expect((await laidOver({}, { [path]: [before, after] }, code)).doubtful).toEqual(isDoubtful ? [path] : []);
});
