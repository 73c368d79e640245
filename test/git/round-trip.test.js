import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Baseline } from '../../engine/git/baseline.js';
import { layFiles } from '../../engine/git/overlay.js';
import { parsePatch } from '../../engine/git/patch.js';
import { makeRepo, tempDir } from '../support/files.js';
import { applied, expectReproduced, seal, snapshot, trial } from './support.js';

// Few names, so that files, folders and links often take each other's places.
const name = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom('a', 'b', 'a.b') },
  fc.constantFrom('x y ', 'é', '"\t\n', '__proto__', '-', 'a b/a'),
);
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
const text = fc
  .array(fc.constantFrom('x', '\n', '\r\n', ' ', '-- a/b\n', '++ b/b\n', '\\'))
  .map((parts) => parts.join(''));
const content = fc.oneof(text, fc.uint8Array()).map((value) => Buffer.from(value));
const edits = fc.array(
  fc.oneof(
    { weight: 3, arbitrary: fc.record({ path, content, mode: fc.constantFrom('100644', '100755') }) },
    fc.record({ path, content: path.map((target) => Buffer.from(`to/${target}`)), mode: fc.constant('120000') }),
    fc.record({ path, content: fc.constant(null) }),
  ),
  { maxLength: 8 },
);

const RUNS = Number(process.env.PROPERTY_RUNS ?? 40);

test('whatever setup and the agent do to the files, the diffs reproduce it', async () => {
  const sealed = await seal(makeRepo([{ a: 'x\n', 'b/a': 'x\n', 'b/b/b': '' }]).dir);
  const open = async (setup, recorded) => {
    const baseline = await Baseline.create(sealed, tempDir());
    layFiles(baseline.tree, setup);
    return [baseline, await baseline.freeze(recorded)];
  };
  const property = fc.asyncProperty(edits, edits, async (setup, work) => {
    const isProtected = (path) => path.endsWith('b');
    const [baseline, recorded] = await open(setup);
    const paths = [...setup, ...work].map(({ path }) => path);
    const hidden = ['b/b/b', ...paths].filter(isProtected);
    const captured = await trial(baseline, (dir) => layFiles(dir, work), { hidden });
    expect([...new Set(parsePatch(captured.full).map(({ path }) => path))].sort()).toEqual(
      [...captured.changed].sort(),
    );
    await expectReproduced(baseline, captured);

    const [resumed] = await open(work, recorded);
    expect(await applied(resumed, captured.full)).toEqual(snapshot(captured.dir));
    const guarded = (files) => Object.entries(files).filter(([path]) => isProtected(path));
    expect(guarded(await applied(resumed, captured.source)).sort()).toEqual(guarded(snapshot(baseline.tree)).sort());
  });
  await fc.assert(property, { seed: 20240611, numRuns: RUNS });
});
