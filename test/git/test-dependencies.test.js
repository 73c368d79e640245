import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { sortManifests, withTestDependencies } from '../../engine/git/test-dependencies.js';

const json = JSON.stringify;

/** What is laid over a tree with the files `work`, given the oracle's changes as path -> [before, after]. */
async function laidOver(work, oracle, code = {}) {
  const changes = Object.entries(oracle).map(([path, [before, after]]) => ({ path, before, after }));
  const { carried, doubtful } = await sortManifests(changes, { source: '', tests: '', ...code });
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

test("go.mod gains what the oracle's product does not import", async () => {
  const oracle = { 'go.mod': ['module m\n', 'module m\nrequire (\n\ta.dev/lib v1.0.0\n\ta.dev/check v2.0.0\n)\n'] };
  const { files } = await laidOver({}, oracle, { source: 'import "a.dev/lib/sub"' });
  expect(files).toEqual({ 'go.mod': 'module m\n\nrequire a.dev/check v2.0.0\n' });
});

test.each([
  ['pom.xml', '<a/>', '<a/>\n<scope>test</scope>', {}, true],
  ['requirements.txt', 'six\n', 'six\nfreeze-gun\n', { tests: 'import freeze_gun' }, true],
  ['requirements.txt', 'six\n', 'six\nattrs\n', { tests: 'import attrs', source: 'import attrs' }, false],
  ['package.json', '{}', json({ devDependencies: { sinon: '1' } }), { tests: "require('sinon')" }, false],
])('%s: whether something for the tests is left over', async (path, before, after, code, isDoubtful) => {
  expect((await laidOver({}, { [path]: [before, after] }, code)).doubtful).toEqual(isDoubtful ? [path] : []);
});
