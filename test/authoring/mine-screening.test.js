import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitInlineTests } from '../../engine/authoring/mine/inline-tests.js';
import { commit, git, makeRepo } from '../support/files.js';
import { changeOf, mine, SHELL, shellTask } from './mine-support.js';

const LINES = 'first_value=one\nsecond_value=two\nthird_value=three\n';
const withLines = (name, lines) => ({ ...shellTask(name), 'src/lib.sh': lines });

test('a change that brings back what the history holds is dropped, however it is named', async () => {
  const { dir } = makeRepo([{ 'src/lib.sh': `${LINES}x=1\n` }]);
  const removal = commit(dir, { 'src/lib.sh': 'y=1\n' }, 'Remove the values');
  const step = (subject, sha) => `\n\n* Revert "${subject}"\n\nThis reverts commit ${sha}.\n\n* More`;
  commit(dir, withLines('a', 'x=1\ny=2\n'), `By its sha (#1)${step('Other words', removal)}`);
  commit(dir, withLines('b', 'x=1\ny=3\n'), 'By its subject (#2)\n\n* Revert "Remove the values"');
  commit(dir, withLines('c', 'x=1\ny=4\n'), `A step of its own (#3)${step('Try it', 'f'.repeat(40))}`);
  commit(dir, withLines('d', `${LINES}y=4\n`), 'In silence');
  commit(dir, { 'src/lib.sh': `# Values\n${LINES}y=4\n`, 'test/e.sh': ':' }, 'Comment');
  expect((await mine(dir, SHELL)).fates).toEqual({
    Comment: 'no-source',
    'In silence': 'answer-in-history',
    'A step of its own': 'kept',
    'By its subject': 'answer-in-history',
    'By its sha': 'answer-in-history',
  });
});

test('a missing old blob costs only the candidates that need it', async () => {
  const { dir, commits } = makeRepo([{ 'data.bin': 'old' }, { ...shellTask('a'), 'data.bin': null }, shellTask('b')]);
  const blob = git(dir, ['rev-parse', `${commits[0]}:data.bin`]);
  rmSync(join(dir, '.git/objects', blob.slice(0, 2), blob.slice(2)));
  const { fates, json, study } = await mine(dir, SHELL);
  expect([fates, study().isolation]).toEqual([{ 'commit 2': 'kept', 'commit 1': 'error' }, { history: 'base-only' }]);
  expect(json.caveats[0]).toMatch(/lacks old versions/);
});

test('product code in a folder named test is part of the solution, and is not hidden', async () => {
  const { sources, hidden } = await changeOf(
    { 'app/main.js': "import './test/probe.js'; // é" },
    {
      'app/main.js': "import './test/probe.js';",
      'app/test/probe.js': 'export const a = 1;',
      'app/test/a.test.js': "test('a')",
    },
  );
  expect([sources.map(({ path }) => path), hidden]).toEqual([
    ['app/main.js', 'app/test/probe.js'],
    ['app/test/a.test.js'],
  ]);
});

test("a Rust file's test modules end at their own brace", () => {
  const piece = fc.constantFrom(
    '"}"',
    '"\\"}"',
    "'}'",
    "'\\''",
    "'\\u{7b}'",
    "&'a x",
    'r#"\n}\n"}"#',
    '// }\n',
    '/* { */',
    '{ a }',
    "'🦀'",
    'r"\\"',
  );
  const body = fc.array(piece).map((pieces) => pieces.join(' '));
  const property = fc.property(body, body, (code, inner) => {
    const tests = `#[cfg(test)]\n#[allow(unused)]\nmod tests {\n${inner}\n}\n`;
    const parts = splitInlineTests('src/lib.rs', `fn a() { ${code} }\n\n${tests}fn b() {}\n`);
    expect(parts).toEqual({ code: `fn a() { ${code} }\n\nfn b() {}\n`, tests });
  });
  fc.assert(property, { seed: 1 });
});
