import { expect, test } from 'vitest';
import { sizeOf } from '../../engine/authoring/mine/limits.js';
import { cellId, cleanMessage } from '../../engine/authoring/mine/message.js';
import { draftPrompt } from '../../engine/authoring/mine/prompt.js';
import { changeOf } from './mine-support.js';

test.each([
  ['feat: add x (#12)\n\n* wip\n\n* Allow y\n\nCo-authored-by: A <a@example.invalid>', 'feat: add x\n\n* Allow y'],
  ['Merge pull request #3 from a/b\n\nTrim names', 'Trim names'],
  [
    'Trim names#1228\n\n* docs: say so\n* Add more tests for names\n* Restore CHANGELOG.md\n\nReference: #7',
    'Trim names',
  ],
  ['fix #423 : Add a helper', 'Add a helper'],
  ['Keep the keyword (issue601)', 'Keep the keyword'],
  ['Load data/issue601.sql lazily', 'Load data/issue601.sql lazily'],
  ['Load data/old_issue601.sql too', 'Load data/old_issue601.sql too'],
  ['chore: add a limit', 'chore: add a limit'],
  ['Trim names\n\nFixes #4\nSee https://example.com/a/b/pull/5', 'Trim names'],
  [
    'Merge sorted lists\n\nKeep the colour #123abc and x[#1].',
    'Merge sorted lists\n\nKeep the colour #123abc and x[#1].',
  ],
])('a message loses what only the forge needs: %j', (message, cleaned) => {
  expect(cleanMessage(message)).toBe(cleaned);
});

test.each([
  ['fix(url)!: Décode ../paths', 'decode-paths-0123456'],
  ['修正', 'change-0123456'],
])('the subject %j gives a safe id', (subject, id) => {
  expect(cellId(subject, '0123456789')).toBe(id);
});

test('the interface holds what the tests rely on, and nothing private', async () => {
  const source = `function helper(text) {
  return text.startsWith('--');
}
export function parse(text, options) {
  const result = helper(text);
  if (options.allowEmpty) return result;
  throw new Error('The text must not be empty');
}`;
  const tests = `import fc from 'fast-check';
import { parse } from '../src/parse.js';
const result = parse('', { allowEmpty: true });
assert.ok(String(result).startsWith('f'));
assert.throws(() => parse('', {}), /must not be empty/);`;
  const change = await changeOf(
    { 'package.json': '{}' },
    {
      'package.json': '{"devDependencies":{"fast-check":"^4","left":"1"}}',
      'src/parse.js': source,
      'test/parse.test.js': tests,
    },
  );
  const { text, origin } = await draftPrompt(['Add {{a}} <parser>'], change, 8);
  expect(origin).toBe('thin');
  for (const part of [
    'Add {{a}} <parser>',
    'the new file `src/parse.js`',
    'export function parse(text, options)',
    'New names: `allowEmpty`.',
    'must not be empty',
    '`fast-check@^4`',
  ]) {
    expect(text).toContain(part);
  }
  expect(text).not.toMatch(/helper|startsWith|result|left/);
});

test('a wrapped signature with a function among its parameters is no quote', async () => {
  const source =
    'export function keep(\n  input: Map<string, number>,\n  predicate: (key: string, value: string[]) => boolean,\n): string {}';
  const change = await changeOf(
    { 'src/a.ts': '' },
    { 'src/a.ts': source, 'test/a.test.ts': "import { keep } from '../src/a';" },
  );
  expect((await draftPrompt(['Add keep'], change, 4)).text).toMatch(/export function keep\(input.*, predicate/);
});

test("a text with placeholders is given without the solution's code, and with the tests' example", async () => {
  const change = await changeOf(
    { 'a.js': '' },
    {
      // biome-ignore lint/suspicious/noTemplateCurlyInString: it is source code
      'a.js': 'throw new Error(`too many arguments: ${rest.join(sep)}.`);',
      'test/a.js': "equal(message, 'too many arguments: b, c.');",
    },
  );
  const { text } = await draftPrompt(['List them'], change, 1);
  expect(text).toContain('Exact texts:\n\n    too many arguments: ….\n    too many arguments: b, c.\n');
});

test('a prompt is thin, however long, if the tests compare a new snapshot', async () => {
  const change = await changeOf({ 'a.js': '' }, { 'a.js': 'a', '__snapshots__/a.test.js.snap': 'b' });
  expect(await draftPrompt(['word '.repeat(30)], change, 1)).toMatchObject({
    origin: 'thin',
    notes: [expect.stringContaining('snapshots')],
  });
});

test('examples, benchmarks and the settings of tools add nothing to the size of a change', () => {
  const paths = [
    'examples/a.js',
    'bench.ts',
    'a.test-d.ts',
    'pkg/eslint.config.mjs',
    'src/app.config.ts',
    'src/docs/a.js',
  ];
  expect(sizeOf({ changed: paths.map((path) => ({ path, lines: 5 })) })).toEqual({ lines: 10, files: 2 });
});

test('what the gate found is stated, and a name that the tests do not need is left out', async () => {
  const change = await changeOf(
    { 'a.py': '' },
    {
      'a.py':
        'MAX_TRIES = 7\nclass Job:\n    def tries(self) -> int:\n        return MAX_TRIES\n    def split(self): pass\n',
      'tests/test_a.py': 'from a import Job\nassert Job().tries() == 7\n"a b".split()\n',
    },
  );
  const measured = [
    { kind: 'name', text: 'split', wording: ['split'], finding: 'free' },
    { kind: 'name', text: 'tries', wording: ['tries'], finding: 'demanded' },
    { kind: 'number', text: '7', wording: ['7 (max tries)'], finding: 'demanded' },
  ];
  expect((await draftPrompt(['Add jobs'], change, 5)).text).toContain('def split(self)');
  const { text } = await draftPrompt(['Add jobs'], change, 5, measured);
  expect(text).toContain('    class Job\n      def tries(self) -> int\n\nExact values: 7 (max tries).');
  expect(text).not.toMatch(/split|MAX_TRIES/);
});
