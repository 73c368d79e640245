import { chmodSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { digestFile, sha256 } from '../../engine/base/digest.js';
import { specDigest } from '../../engine/spec/digest.js';
import { digestInput, pinProblems } from '../../engine/spec/inputs.js';
import { inputsDir, readSnapshot, writeSnapshot } from '../../engine/spec/snapshot.js';
import { tempDir, writeFiles } from '../support/files.js';
import { load } from './support.js';

test("a folder's digest covers names, bytes and exec bits, and nothing else", () => {
  const digest = (change) => {
    const dir = tempDir({ a: '1', 'b/c': '2' });
    change(dir);
    return digestInput(dir);
  };
  const changes = [
    () => {},
    (dir) => writeFiles(dir, { a: '3' }),
    (dir) => renameSync(join(dir, 'a'), join(dir, 'A2')),
    (dir) => chmodSync(join(dir, 'a'), 0o755),
    (dir) => writeFiles(dir, { d: '' }),
  ];
  expect(new Set(changes.map(digest)).size).toBe(changes.length);
  expect(digest((dir) => writeFiles(dir, { '.DS_Store': 'x' }))).toBe(digest(() => {}));
  expect(() => digest((dir) => symlinkSync('..', join(dir, 'b/up')))).toThrow(/links to a folder that holds it/);
});

test('missing, changed and unpinned inputs are each named with their line', async () => {
  const inputs = { good: sha256('x').toUpperCase(), changed: sha256('y'), missing: sha256('x'), fresh: null };
  const study = await load({ inputs }, { good: 'x', changed: 'x', fresh: 'x' });
  const line = study.locate(['inputs']).line;
  expect(pinProblems(study)).toMatchObject([
    { line: line + 2, message: expect.stringContaining('changed differs from its pin') },
    { line: line + 3, message: expect.stringContaining('missing is missing') },
    { line: line + 4, message: expect.stringContaining('fresh is not pinned yet') },
  ]);
});

async function pinnedStudy() {
  const files = { 'tools/run.sh': 'echo', 'tools/lib/a': 'a' };
  const twin = tempDir(files);
  chmodSync(join(twin, 'tools/run.sh'), 0o700);
  const inputs = { tools: digestInput(join(twin, 'tools')), 'tools/run.sh': sha256('echo') };
  const study = await load({ inputs }, files);
  chmodSync(join(dirname(study.file), 'tools/run.sh'), 0o700);
  return study;
}

test('a snapshot outlives the study, and holds the YAML that was read', async () => {
  const study = await pinnedStudy();
  const yaml = readFileSync(study.file, 'utf8');
  writeFiles(dirname(study.file), { 'study.yaml': 'edited since' });
  const root = tempDir();
  const written = writeSnapshot(study, root);
  rmSync(dirname(study.file), { recursive: true });

  expect(Object.keys(written).sort()).toEqual(
    ['inputs/tools/lib/a', 'inputs/tools/run.sh', 'study.json', 'study.yaml'].map((name) => `study/${name}`),
  );
  for (const [name, digest] of Object.entries(written)) expect(digestFile(join(root, name))).toBe(digest);
  expect(readFileSync(join(root, 'study/study.yaml'), 'utf8')).toBe(yaml);
  expect(statSync(join(inputsDir(root), 'tools/run.sh')).mode & 0o777).toBe(0o755);
  expect(specDigest(readSnapshot(root))).toBe(study.digest);
});

test('an input that changes after its pin was checked stops the snapshot', async () => {
  const study = await pinnedStudy();
  expect(pinProblems(study)).toEqual([]);
  writeFiles(dirname(study.file), { 'tools/lib/a': 'b' });
  expect(() => writeSnapshot(study, tempDir())).toThrow(expect.objectContaining({ kind: 'unmet' }));
});

test('a folder with no snapshot, or a damaged one, is refused', () => {
  expect(() => readSnapshot(tempDir())).toThrow(/not the root of a run/);
  expect(() => readSnapshot(tempDir({ 'study/study.json': '{' }))).toThrow(/damaged/);
});

test('the digest follows meaning, not place or spelling', async () => {
  const study = (file, rest) => ({
    arms: { a: { agent: 'codex', auth: { file } } },
    isolation: { mounts: ['m'] },
    ...rest,
  });
  const { digest } = await load(study('a.json'));
  expect((await load(study('~/b.json', { repo: '/elsewhere', limits: { time: '2700s' } }))).digest).toBe(digest);
  expect((await load(study('a.json', { limits: { time: '44m' } }))).digest).not.toBe(digest);
  expect((await load(study('a.json', { repo: { run: 'make' } }))).digest).not.toBe(digest);
});
