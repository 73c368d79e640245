import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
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
  // `npm test -- test/released -u` adds the new ones. The line above keeps it from dropping any.
  await expect(`${names.join('\n')}\n`).toMatchFileSnapshot('./names.txt');
});

const DERIVED = ['results.json', 'report.md', 'report.html'];

/** A copy of this build whose results have one more field, and one caveat in other words. */
function laterVersion() {
  const later = tempDir();
  for (const folder of ['dist', 'templates']) cpSync(join(CHECKOUT, folder), join(later, folder), { recursive: true });
  symlinkSync(join(CHECKOUT, 'node_modules'), join(later, 'node_modules'));
  const scripts = readdirSync(join(later, 'dist'), { recursive: true }).filter((file) => file.endsWith('.js'));
  const changed = (file) =>
    readFileSync(join(later, 'dist', file), 'utf8')
      .replace('Scripted: ', 'A script: ')
      .replace(/answer: answerOf\(/, 'added: 1, $&');
  writeFiles(join(later, 'dist'), Object.fromEntries(scripts.map((file) => [file, changed(file)])));
  writeFiles(later, { 'package.json': '{ "type": "module", "version": "99.0.0" }' });
  return join(later, 'dist/cli.js');
}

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

  test('passes it under a version with another field and other words, and fails it with any edit', async () => {
    const [cli, copy] = [laterVersion(), tempDir()];
    cpSync(root, copy, { recursive: true });
    const read = (file) => readFileSync(join(copy, file), 'utf8');
    const audit = async (options) => (await fairtrial(['audit', copy, '--json'], options)).json;
    const before = Object.fromEntries(DERIVED.map((file) => [file, read(file)]));
    const blamed = { ok: false, problems: DERIVED.map((file) => ({ file })) };
    expect(await audit({ cli })).toMatchObject({
      ok: true,
      notes: [expect.stringContaining('results.json, report.md')],
    });

    writeFiles(copy, Object.fromEntries(DERIVED.map((file) => [file, before[file].replace('Scripted: ', 'Live: ')])));
    expect(await audit({ cli })).toMatchObject(blamed);

    // What the later version writes is on the record too, and what it replaced no longer passes.
    await fairtrial(['amend', 'caveat', copy, 'Slow.', '--reason', 'Seen.'], { cli });
    expect(JSON.parse(read('results.json')).added).toBe(1);
    writeFiles(copy, before);
    expect(await audit({ cli })).toMatchObject(blamed);
    await fairtrial(['report', copy]);
    expect(await audit({ cli })).toMatchObject({ ok: true, notes: [expect.any(String)] });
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

  test('lends all of its trials to a new run', async () => {
    const next = join(dir, 'reusing');
    const { results } = await resultsOfCommand(['run', study, '--root', next, '--reuse', root], next);
    expect(results.trials.map(({ reusedFrom }) => reusedFrom)).toEqual(stored.trials.map(() => stored.run.id));
    expect(results.trials.map(({ outcome }) => outcome)).toEqual(stored.trials.map(({ outcome }) => outcome));
  });

  test.each(['admission', 'captured'])('is resumed, had it been killed after its last %s receipt', async (type) => {
    const copy = tempDir();
    cpSync(root, copy, { recursive: true });
    const lines = readFileSync(join(root, 'receipts.jsonl'), 'utf8').trimEnd().split('\n');
    const count = lines.findLastIndex((line) => JSON.parse(line).type === type) + 1;
    writeFiles(copy, {
      'receipts.jsonl': `${lines.slice(0, count).join('\n')}\n`,
      HEAD: JSON.stringify({ count, hash: JSON.parse(lines[count]).prev }),
    });
    for (const later of [...DERIVED, ...(type === 'admission' ? ['trials'] : [])])
      rmSync(join(copy, later), { recursive: true });
    const { results } = await resultsOfCommand(['resume', copy], copy);
    expect(results.status).toBe('complete');
    expect(results.trials.map(({ checks }) => checks)).toEqual(stored.trials.map(({ checks }) => checks));
    expect(results.trials.map(({ outcome }) => outcome)).toContain('failed');
  });
});
