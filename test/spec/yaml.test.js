import { truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS } from '../../engine/base/limits.js';
import { loadSpec } from '../../engine/spec/load.js';
import { parseDuration, parseTokens } from '../../engine/spec/units.js';
import { catalog, load, problemOf, problemsOf, studyText, writeStudy } from './support.js';

const head = 'version: 1\nname: s\nrepo: /r\narms: { a: { agent: noop } }\nchecks: { acceptance: { run: true } }\n';

test('where the schema wants text, it gets what was typed', async () => {
  const { spec } = await load(`${head}env: { CI: true, N: 007, EMPTY: , NO: null }
cells:
  - { id: 5.10, base: 0123456, oracle: 12e3456, prompt: 1.0, tags: { 1.10: 0x1F }, tests: [1e3] }
`);
  expect(spec.env).toEqual({ CI: 'true', N: '007', EMPTY: '', NO: 'null' });
  expect(spec.cells[0]).toMatchObject({ id: '5.10', base: '0123456', oracle: '12e3456', prompt: '1.0' });
  expect(spec.cells[0]).toMatchObject({
    tags: { '1.10': '0x1F' },
    tests: ['1e3'],
    checks: { acceptance: { run: 'true' } },
  });
});

test('anchors and merge keys work, and own keys win wherever they stand', async () => {
  const { spec } = await load(`${head}x-a: &a { base: 010, prompt: first }
x-b: &b { prompt: second, setup: make }
cells:
  - { id: one, <<: [*a, *b] }
  - { prompt: own, <<: *a, id: two }
`);
  expect(spec.cells).toMatchObject([
    { base: '010', prompt: 'first', setup: 'make' },
    { base: '010', prompt: 'own' },
  ]);
});

test('a BOM and CRLF change nothing, also in a block of text', async () => {
  const text = `${head}cells:\n  - id: a\n    base: b\n    prompt: |\n      one\n\n      two\n`;
  const windows = await load(`\uFEFF${text.replaceAll('\n', '\r\n')}`);
  expect(windows.spec).toEqual((await load(text)).spec);
  expect(windows.spec.cells[0].prompt).toBe('one\n\ntwo\n');
});

test('a duplicate key is an error with both lines, beside the other problems', async () => {
  expect(await problemsOf(`${head}name: again\ncells: []\n`)).toMatchObject([
    { line: 6, column: 1, message: 'Duplicate key "name": it is already on line 2.' },
    { line: 7, message: 'cells is empty.' },
  ]);
});

const bomb = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join('\n');

test.each([
  ['an alias bomb', `x-0: &a0 lol\n${bomb}`, /expand to too much/],
  ['an alias inside its own anchor', 'x-a: &a [*a]', /no complete anchor/],
  ['an unquoted ! glob', `${studyText()}protect:\n  - !src/test/**\n`, /in quotes/],
  ['an unquoted * glob', `${studyText()}protect:\n  - *.snap\n`, /in quotes/],
  ['a tab', 'arms:\n\ta: 1\n', /Indent with spaces/],
  ['a no-break space', 'version: 1\nname:\u00a0s\nrepo: r\n', /no-break space/],
  ['a Markdown fence', '```yaml\nversion: 1\n```\n', /Remove the ``` lines/],
  ['two documents', 'a: 1\n---\nb: 2\n', /more than one document/],
  ['deep nesting', `a: ${'['.repeat(500)}${']'.repeat(500)}`, /nested more than/],
  ['an empty file', '# nothing\n', /The study is empty/],
  ['a list', '- a\n', /must be a map/],
  ['__proto__', `${studyText()}env: { __proto__: x }\n`, /cannot be a key/],
  ['an infinite number', `${studyText()}limits: { time: .inf }\n`, /must be a duration/],
])('%s is refused with its cause', async (_, text, cause) => {
  expect(await problemOf(text)).toMatch(cause);
});

test('a file that is missing, a folder, not UTF-8 or too large is refused', async () => {
  const file = writeStudy({}, { 'wide.yaml': Buffer.from(`\uFEFF${studyText()}`, 'utf16le') });
  await expect(loadSpec(`${file}x`, { catalog })).rejects.toThrow(/does not exist/);
  await expect(loadSpec(dirname(file), { catalog })).rejects.toThrow(/is not a file/);
  await expect(loadSpec(`${dirname(file)}/wide.yaml`, { catalog })).rejects.toThrow(/Save it as UTF-8/);
  truncateSync(file, LIMITS.specBytes + 1);
  await expect(loadSpec(file, { catalog })).rejects.toThrow(/larger than 16 MiB/);
});

test('durations and token counts', () => {
  const durations = ['45m', '1h30m', '1h 30m', '500ms', '90', '1.1h', '1h30', '5 minutes', '-1s', ''];
  expect(durations.map(parseDuration)).toEqual([2700, 5400, 5400, 0.5, 90, 3960, null, null, null, null]);
  expect(['20M', '500k', '1.1M', '12', '20m', '1,000'].map(parseTokens)).toEqual([2e7, 5e5, 1.1e6, 12, null, null]);
});

test('any value at any key gives a study or a refusal, never a crash', async () => {
  const full = () => ({
    version: 1,
    name: 's',
    repo: { run: 'x' },
    inputs: { a: { sha256: '', expose: true } },
    isolation: { network: ['a'], mounts: ['/a'] },
    services: { db: { run: 'x', ready: { run: 'x' } } },
    checks: { acceptance: { run: 'x', services: ['db'] } },
    cells: [{ id: 'c', base: 'b', oracle: { file: 'a' }, prompt: 'p', checks: { more: { run: 'x', services: {} } } }],
    arms: {
      a: { agent: 'codex', auth: { env: 'K' }, files: { f: { file: 'a' } }, args: ['x'], env: { A: 'x' } },
      b: { agent: 'claude' },
      r: { agent: 'recorded', cells: { c: { commit: 'x' } } },
    },
    vary: ['agent', 'auth', 'files', 'args', 'env'],
    phases: [{ run: 'x' }, { uses: 'review', with: { seats: { s: { agent: 'codex', auth: { env: 'K' } } } } }],
  });
  const slots = (value) =>
    typeof value === 'object' ? Object.keys(value).flatMap((key) => [[value, key], ...slots(value[key])]) : [];
  const odd = fc.constantFrom(
    null,
    undefined,
    '',
    'x',
    -1,
    true,
    [],
    [null],
    [[], {}],
    {},
    { x: null },
    { toString: 1 },
  );
  const edits = fc.array(fc.tuple(fc.nat(), odd), { minLength: 1, maxLength: 3 });
  await load(JSON.stringify(full()));
  const property = fc.asyncProperty(edits, async (changes) => {
    const study = full();
    const all = slots(study);
    for (const [index, value] of changes) {
      const [parent, key] = all[index % all.length];
      parent[key] = value;
    }
    const outcome = await load(JSON.stringify(study)).catch((error) => error);
    if (outcome instanceof Error) expect(outcome.name, outcome.stack).toBe('Refusal');
    else expect(JSON.parse(JSON.stringify(outcome.spec))).toStrictEqual(outcome.spec);
  });
  await fc.assert(property, { seed: 7, numRuns: 200 });
});
