import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir, writeFiles } from '../support/files.js';
import { CHECKOUT, fairtrial, resultsOfCommand } from '../support/study.js';
import { publicNames } from './names.js';

const here = join(CHECKOUT, 'test/released');

test('no released name is gone, and names.txt lists every new one', async () => {
  const names = await publicNames();
  const released = readFileSync(join(here, 'names.txt'), 'utf8').split('\n').filter(Boolean);
  const current = new Set(names);
  expect(released.filter((name) => !current.has(name))).toEqual([]);
  // `npm test -- -u test/released` adds the new ones. The line above keeps it from dropping any.
  await expect(`${names.join('\n')}\n`).toMatchFileSnapshot('./names.txt');
});

/** Each archive has a study, its repository as a bundle, and the root of a scripted run. It is never written again. */
describe.each(readdirSync(here).filter((name) => name.endsWith('.tar.gz')))('what was stored as %s', (name) => {
  const dir = tempDir();
  const [study, root] = [join(dir, 'study/study.yaml'), join(dir, 'root')];
  let stored;

  beforeAll(() => {
    execFileSync('tar', ['-xzf', join(here, name), '-C', dir]);
    stored = JSON.parse(readFileSync(join(root, 'results.json'), 'utf8'));
  });

  const scoresOf = ({ trials }) =>
    trials.map(({ arm, outcome, reason, score }) => [arm, outcome, reason, score?.total]);

  test('passes the audit as it is', async () => {
    expect(await fairtrial(['audit', root])).toMatchObject({ code: 0, stderr: '' });
  });

  test('passes it under another version whose words differ, but not with a changed figure', async () => {
    const [later, copy] = [tempDir(), tempDir()];
    for (const folder of ['dist', 'templates'])
      cpSync(join(CHECKOUT, folder), join(later, folder), { recursive: true });
    symlinkSync(join(CHECKOUT, 'node_modules'), join(later, 'node_modules'));
    writeFiles(later, { 'package.json': '{ "type": "module", "version": "99.0.0" }' });
    cpSync(root, copy, { recursive: true });
    const audit = (change) => {
      writeFiles(copy, { 'results.json': JSON.stringify({ ...stored, ...change }), 'report.md': 'Other words.' });
      return fairtrial(['audit', copy], { cli: join(later, 'dist/cli.js') });
    };
    const reworded = await audit({ answer: 'Other words.' });
    expect(reworded).toMatchObject({ code: 0, stdout: expect.stringMatching(/report.md may be from .* not verified/) });
    const forged = await audit({ trials: stored.trials.map((trial) => ({ ...trial, outcome: 'passed' })) });
    expect(forged).toMatchObject({ code: 1, stderr: expect.stringContaining('results.json') });
  });

  test('gives the same results', async () => {
    const { answer: _, caveats: __, ...measured } = stored;
    expect((await resultsOfCommand(['status', root], root)).results).toMatchObject(measured);
  });

  test('has a study that still means the same', async () => {
    expect((await fairtrial(['diff', study, root, '--json'])).json).toMatchObject({ verdict: 'identical' });
  });

  test('can be graded again', async () => {
    const next = join(dir, 'next');
    const { results } = await resultsOfCommand(['regrade', root, '--root', next], next);
    expect(scoresOf(results)).toEqual(scoresOf(stored));
  });
});
