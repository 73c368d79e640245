import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readJournals } from '../../engine/authoring/mine/journal.js';
import { git, makeRepo, tempDir } from '../support/files.js';
import { mine, SHELL, shellTask } from './mine-support.js';

const journalOf = (text) => join(tempDir({ 'tasks.jsonl': text }), 'tasks.jsonl');
const lines = (...entries) => journalOf(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));

test('a plan and a log are joined by id, and every sha is verified, also past the count', async () => {
  const { dir, commits } = makeRepo([
    { 'README.md': '.' },
    { 'src/part.sh': ':' },
    shellTask('one'),
    { 'README.md': '..' },
  ]);
  git(dir, ['branch', 'abcdef0', commits[2]]);
  const plan = lines(
    { id: 'w1.t1', desc: 'Set one to done.', tier: 'high', tags: { seat: 'coder' } },
    { id: 'planned' },
  );
  const log = lines(
    { task: 'w1.t1', state: 'running' },
    { task: 'w1.t1', state: 'committed', base: commits[0], head: commits[2].slice(0, 8) },
    { event: 'heartbeat' },
    { id: 'invented', head: '0123456789abcdef0123456789abcdef01234567' },
    { id: 'named', head: 'main' },
    { id: 'disguised', head: 'abcdef0' },
    { id: 'bad-base', head: commits[2], base: 'fedcba9' },
    { id: 'backwards', head: commits[1], base: commits[2] },
    { id: 'abandoned', head: commits[2], state: 'failed' },
    { id: 'docs', head: commits[3] },
  );
  const { json, study, read } = await mine(dir, [...SHELL, '--journal', plan, '--journal', log, '--count', '1']);
  expect(Object.fromEntries(json.dropped.map(({ id, reason }) => [id, reason]))).toEqual({
    planned: 'not-committed',
    invented: 'unknown-commit',
    named: 'unknown-commit',
    disguised: 'unknown-commit',
    'bad-base': 'unknown-commit',
    backwards: 'no-base',
    abandoned: 'not-committed',
    docs: 'no-source',
  });
  expect(json.dropped[1].detail).toContain(`${log}:4: 0123456789`);
  expect(study().cells).toMatchObject([
    {
      id: 'w1.t1',
      base: commits[0],
      oracle: commits[2],
      tags: { difficulty: 'high', seat: 'coder', source: 'journal' },
    },
  ]);
  expect(read('prompts/w1.t1.md')).toContain('Set one to done.');
});

test('a byte order mark, CRLF and empty lines make no difference', () => {
  const file = journalOf('\uFEFF{"id":1,"sha":"abc1234"}\r\n\r\n{"id":2,"commit":"def5678"}');
  expect(readJournals([file])).toMatchObject([
    { id: '1', head: 'abc1234' },
    { id: '2', head: 'def5678' },
  ]);
});

test('every bad line is named at once', () => {
  const file = journalOf('{"head":"abc1234"}\n{"head":\n{"head":1234567}\n');
  expect(() => readJournals([file])).toThrow(/:2 {2}This line is not a JSON object.*:3 {2}"head" must be text/s);
});
