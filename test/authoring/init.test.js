import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { fairtrial, resultsOfCommand } from '../support/study.js';

test.each([
  ['compare', { oracle: 'passed', noop: 'failed:no-work', scripted: 'passed' }],
  ['supervised', { scripted: 'scored' }],
  ['fleet', { scripted: 'passed' }],
])('the %s starter passes --check and runs as written, and says what to fill in', async (kind, outcomes) => {
  const dir = join(tempDir(), 'new study');
  const { study, fillIn } = (await fairtrial(['init', kind, '--out', dir, '--json'])).json;
  const lines = readFileSync(study, 'utf8').split('\n');
  const schema = /^# yaml-language-server: \$schema=(.+)/.exec(lines[0])[1];
  expect(JSON.parse(readFileSync(join(dir, schema), 'utf8')).properties).toHaveProperty('arms');
  expect(fillIn.length).toBeGreaterThan(3);
  for (const { line, text } of fillIn) expect(lines[line - 1]).toContain(`FILL IN: ${text}`);

  expect((await fairtrial(['run', study, '--check', '--json'])).json.problems).toEqual([]);
  const root = join(tempDir(), 'root');
  expect((await resultsOfCommand(['run', study, '--root', root], root)).outcomes).toEqual(outcomes);
});

test('a file in the way stops init before it writes anything', async () => {
  const cwd = tempDir({ 'prompt.md': 'mine' });
  const { code, stderr } = await fairtrial(['init'], { cwd });
  expect([code, readdirSync(cwd), readFileSync(join(cwd, 'prompt.md'), 'utf8')]).toEqual([1, ['prompt.md'], 'mine']);
  expect(stderr).toMatch(/prompt\.md already exists/);
});
