import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf } from '../support/contents.js';
import { commit, tempDir } from '../support/files.js';
import { CHECKLIST, framework, JUDGING_FILES, judge } from '../support/judges.js';
import { FIX, fairtrial, ORACLE, resultsOfCommand, run, scripted } from '../support/study.js';

function regrade(parent, ...args) {
  const root = join(tempDir(), 'root');
  return resultsOfCommand(['regrade', parent, '--root', root, ...args], root).then((done) =>
    Object.assign(done, { root }),
  );
}
const own = (done, wanted) => done.receipts().filter(({ type }) => type === wanted);
const audit = async (root) => (await fairtrial(['audit', root])).stderr;

test('a corrected hidden test regrades the saved diffs, and leaves the parent as it was', async () => {
  const first = await run((repo) => ({
    cells: [
      { id: 'value', base: repo.commits[0], oracle: repo.commits[1], prompt: 'Fix the value.' },
      { id: 'empty', base: repo.commits[1], oracle: repo.commits[1], prompt: 'Nothing.' },
    ],
    arms: {
      oracle: { agent: 'oracle' },
      capital: scripted('echo Fixed > value.txt'),
      limited: scripted(`echo '{"type":"fault","reason":"auth"}' >> "$TRIAL_EVENTS"`),
    },
  }));
  expect(first.outcomes).toEqual({ oracle: 'passed', capital: 'failed:tests', limited: 'fault:auth' });
  const before = contentsOf(first.root);
  const lenient = ORACLE['test/value.test.sh'].replace('cat value.txt', 'tr F f < value.txt');
  const oracle = commit(first.repo.dir, { 'test/value.test.sh': lenient });

  const second = await regrade(first.root, '--study', first.file, '--set', `cells.value.oracle=${oracle}`);
  expect(second.outcomes).toEqual({ oracle: 'passed', capital: 'passed', limited: 'fault:auth' });
  expect(second.results.cells.map(({ reason }) => reason)).toEqual([null, 'gate-failed']);
  expect(second.results.parent).toMatchObject({
    run: first.results.run.id,
    answer: first.results.answer,
    changes: [{ path: 'cells.value.oracle' }],
    moved: [{ trial: 'value/capital/1', before: { outcome: 'failed' }, after: { outcome: 'passed' } }],
  });
  expect(second.results.caveats.join()).toContain('After its results were known, cells.value.oracle changed');
  expect(second.results.caveats.join()).toContain('To finish 1 trial, resume root and regrade it again.');
  expect(JSON.parse(second.read('parent/results.json'))).toEqual(first.results);
  expect(contentsOf(first.root)).toEqual(before);

  const resumed = await resultsOfCommand(['resume', second.root], second.root);
  expect([...own(resumed, 'turn-started'), ...own(resumed, 'attempt-started')]).toEqual([]);
  expect([await audit(first.root), await audit(second.root)]).toEqual(['', '']);

  const refused = await fairtrial([
    ...['regrade', first.root, '--root', join(tempDir(), 'root'), '--study', first.file],
    ...['--set', 'cells.value.prompt=Another task.', '--set', 'arms.capital.model=x', '--set', 'arms.capital.label=y'],
  ]);
  expect([refused.code, refused.stderr.match(/^\S+(?= differs)/gm).sort()]).toEqual([
    2,
    ['arms.capital.model', 'cells.value.prompt'],
  ]);
});

test('new protection changes the source diff, and a moved root regrades without its study or repository', async () => {
  const first = await run({
    setup: 'date +%s%N$$ >> README.md',
    arms: { cheat: scripted(`${FIX}; echo more >> README.md`) },
    graders: [{ name: 'look', run: 'cat value.txt' }],
  });
  const guarded = await regrade(first.root, '--study', first.file, '--set', 'protect=[README.md]');
  expect(guarded.trial()).toMatchObject({ outcome: 'passed', protected: ['README.md'], flags: ['touched-protected'] });
  expect(guarded.evidence('cheat', 'source.diff')).not.toContain('README.md');
  expect(guarded.evidence('cheat', 'full.diff')).toBe(first.evidence('cheat', 'full.diff'));

  const moved = join(tempDir(), 'moved');
  renameSync(guarded.root, moved);
  rmSync(first.dir, { recursive: true });
  const third = await regrade(moved);
  expect(third.results).toMatchObject({ status: 'complete', parent: { root: 'moved', changes: [], moved: [] } });
  expect(third.results.parent.earlier).toMatchObject([{ run: first.results.run.id, changes: [{ path: 'protect' }] }]);
  expect(third.results.caveats.join()).toContain('itself a regrade of root. After its results were known, protect');
  expect(third.results.caveats.join()).not.toContain('Reused');
  expect(third.trial().seconds).toBe(first.trial().seconds);
  expect([await audit(moved), await audit(third.root)]).toEqual(['', '']);
});

test('judges are asked again only about an item whose text changed', async () => {
  const first = await run({ scoring: framework({ scorer: judge() }) }, { files: JUDGING_FILES });
  expect(own(await regrade(first.root), 'turn')).toEqual([]);

  writeFileSync(join(first.folder, 'checklist.csv'), CHECKLIST.replace('It is fast', 'It is small'));
  await fairtrial(['pin', first.file]);
  const second = await regrade(first.root, '--study', first.file);
  expect(own(second, 'marked').map(({ data }) => Object.keys(data.asked))).toEqual([['3']]);
  expect(second.trial().score.total).toBe(9);
  expect(readFileSync(join(second.root, 'report.md'), 'utf8')).toContain('| scoring.categories.quality.A1.checklist |');
  expect([first, second].map(({ read }) => read('report.md').includes('sealed before the run'))).toEqual([true, false]);
  expect(await audit(second.root)).toBe('');
});
