import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../engine/base/digest.js';
import { unmet } from '../../engine/base/refusal.js';
import { pinProblems } from '../../engine/spec/inputs.js';
import { loadSpec } from '../../engine/spec/load.js';
import { pinStudy } from '../../engine/spec/pin.js';
import { catalog, cell, studyText, writeStudy } from './support.js';

const files = { a: 'A', 'p.md': 'P' };
const [A, P] = [sha256('A'), sha256('P')];
const ids = { v1: 'a'.repeat(40), v2: '1'.repeat(40) };

async function resolveCommit(_repo, name) {
  if (name === 'gone') throw unmet('There is no commit gone.', 'Fetch it.');
  return ids[name] ?? null;
}

/** Pins a study, and checks that the result is valid, pinned and left alone by a second pin. */
async function pin(text, more = {}) {
  const file = writeStudy(text, { ...files, ...more });
  const { changes } = await pinStudy(file, { catalog, resolveCommit });
  expect(pinProblems(await loadSpec(file, { catalog }))).toEqual([]);
  expect(await pinStudy(file, { catalog, resolveCommit })).toEqual({ changes: [] });
  return { file, changes, text: readFileSync(file, 'utf8') };
}

const head = 'version: 1   # kept\nname: s\nrepo: r\narms: {a: {agent: noop}}\nchecks: {acceptance: {run: x}}\n';
const withPrompt = `${head}cells: [{ id: c, base: other, prompt: { file: ./p.md } }]\n`;

const layouts = [
  ['', `inputs:\n  p.md: ${P}\n`],
  ['inputs: # none\nrepeats: 1\n', `inputs: # none\n  p.md: ${P}\nrepeats: 1\n`],
  ['inputs: {}  # none\n', `inputs:  # none\n  p.md: ${P}\n`],
  ['inputs:\n    a:   old  # why\n\n# end\n', `inputs:\n    a:   ${A}  # why\n    p.md: ${P}\n\n# end\n`],
  ['inputs:\n  a:  # why\n', `inputs:\n  a: ${A}  # why\n  p.md: ${P}\n`],
  ['inputs:\n  a:', `inputs:\n  a: ${A}\n  p.md: ${P}`],
  ["inputs: { a: 'old', }\n", `inputs: { a: '${A}', p.md: ${P}, }\n`],
  ['inputs: { a }\n', `inputs: { a: ${A}, p.md: ${P} }\n`],
  ['inputs:\n  a: { expose: true }\n', `inputs:\n  a: { expose: true, sha256: ${A} }\n  p.md: ${P}\n`],
  ['inputs:\n  a:\n    expose: true\n', `inputs:\n  a:\n    expose: true\n    sha256: ${A}\n  p.md: ${P}\n`],
  ['inputs:\n  a:\n    sha256: ""\n  p.md: ~\n', `inputs:\n  a:\n    sha256: "${A}"\n  p.md: ${P}\n`],
  [
    'x-e: &e { expose: true }\ninputs:\n  a: *e\n',
    `x-e: &e { expose: true }\ninputs:\n  a: { <<: *e, sha256: ${A} }\n  p.md: ${P}\n`,
  ],
  ['question: |\n  Why?\n', `question: |\n  Why?\ninputs:\n  p.md: ${P}\n`],
];

test.each(layouts)('only the pins change in %j, also with a BOM and CRLF', async (before, after) => {
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect((await pin(withPrompt + before)).text).toBe(withPrompt + after);
  expect((await pin(windows(withPrompt + before))).text).toBe(windows(withPrompt + after));
});

test('a JSON study stays JSON', async () => {
  const { text } = await pin(JSON.stringify({ extends: 'base.yaml', setup: 'x' }), { 'base.yaml': withPrompt });
  expect(JSON.parse(text).inputs).toEqual({ 'p.md': P });
});

test('commit names become ids; an alias follows its anchor, unless that is no commit', async () => {
  const cells = (v1, v2, alias) => `${head}cells:
  - { id: &i v2, base: &b ${v1}, oracle: ${alias}, prompt: x }
  - { id: d, base: *b, oracle: ${v2}, prompt: x }
`;
  const { text, changes } = await pin(cells('v1', 'v2', '*i'));
  expect(text).toBe(cells(ids.v1, `"${ids.v2}"`, `"${ids.v2}"`));
  expect(changes).toHaveLength(4);
  expect(changes[0]).toEqual({ path: 'cells[0].base', before: 'v1', after: ids.v1 });
});

test('an extended study is never edited: its stale pin is overridden', async () => {
  const parent = studyText({ inputs: { 'run.sh': { sha256: 'old', expose: true } } });
  const { text, file, changes } = await pin('extends: base/s.yaml\n', { 'base/s.yaml': parent, 'base/run.sh': 'A' });
  expect(text).toBe(`extends: base/s.yaml\ninputs:\n  base/run.sh: ${A}\n`);
  expect(changes).toEqual([{ path: 'inputs["run.sh"]', before: 'old', after: A }]);
  expect(readFileSync(join(dirname(file), 'base/s.yaml'), 'utf8')).toBe(parent);
});

test("a file named in a new custom step's options is pinned with it", async () => {
  const step = "export default { name: 's', stage: 'cell', options: { properties: { list: { format: 'input' } } } }";
  const { text } = await pin({ gates: [{ uses: './s.mjs', with: { list: 'a' } }] }, { 's.mjs': step });
  expect(text).toContain(`inputs:\n  s.mjs: ${sha256(step)}\n  a: ${A}\n`);
});

test.each([
  [studyText({ inputs: { a: null, lost: null } }), /lost is missing/],
  [studyText({ cells: [{ ...cell, oracle: 'gone' }] }), /study.yaml:7:5 {2}There is no commit gone/],
  [studyText({ repeets: 1 }), /not a known key/],
  [`${head}cells: [{ base: &v v1, id: *v, prompt: x }]`, /would also change other values/],
])('nothing is written unless everything can be (%#)', async (text, message) => {
  const file = writeStudy(text, files);
  await expect(pinStudy(file, { catalog, resolveCommit })).rejects.toThrow(message);
  expect(readFileSync(file, 'utf8')).toBe(text);
});

test('the file keeps its mode, and nothing is left beside it', async () => {
  const file = writeStudy({});
  chmodSync(file, 0o600);
  expect((await pinStudy(file, { catalog, resolveCommit })).changes).toHaveLength(2);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readdirSync(dirname(file))).toEqual(['study.yaml']);
});
