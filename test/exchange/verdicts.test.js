import { describe, expect, test } from 'vitest';
import { works } from '../support/programs.js';
import { fairtrial, resultsOfCommand } from '../support/study.js';
import { importFrom, instance, jsonl, repoOf } from './support.js';

const PYTHON = '/usr/bin/python3';
const QUICK = ['isolation.sandbox=preferred', 'gates=[{uses: green-with-oracle, with: {runs: 1}}]'];

const shapes = (area) => ({ 'shapes.py': `def area(w, h):\n    return ${area}\n` });
const repo = repoOf({
  ...shapes('w + h'),
  // It takes the arguments of Django's own runner.
  'tests/runtests.py': `import sys, unittest
unittest.main(None, argv=[word for word in sys.argv if not word.startswith("--")])\n`,
});

/** Imports one instance with a recorded arm for each patch, and runs it. `undefined` is a missing prediction. */
async function graded(fields, patches) {
  const row = instance({ base_commit: repo.base, patch: repo.patchOf(shapes('w * h')), ...fields });
  const predictions = Object.entries(patches).map(([model_name_or_path, model_patch]) =>
    model_patch === undefined
      ? { instance_id: 'other', model_name_or_path, model_patch: '' }
      : { instance_id: row.instance_id, model_name_or_path, model_patch },
  );
  const { file, root, code, stderr } = await importFrom(
    { 'rows.json': jsonl([row, { instance_id: 'other' }]), 'runs.json': JSON.stringify(predictions) },
    ['--instance', row.instance_id, '--repo', repo.dir, '--python', PYTHON, '--predictions', 'runs.json'],
  );
  expect(code, stderr).toBe(0);
  const flags = [
    ...QUICK.flatMap((setting) => ['--set', setting]),
    ...Object.keys(patches).flatMap((arm) => ['--arm', arm]),
  ];
  return Object.assign(await resultsOfCommand(['run', file, '--root', root, '-j', '2', ...flags], root), { root });
}

const PYTEST = `import pytest
from shapes import area

def test_oblong():
    assert area(2, 3) == 6

@pytest.mark.parametrize("side", [2], ids=["two by two"])
def test_square(side):
    assert area(side, side) == 4

@pytest.mark.xfail
def test_known_gap():
    assert area(-1, 1) is None

@pytest.mark.skip
def test_skipped():
    pass

def test_not_listed():
    assert False
`;

const DJANGO = `import unittest
from shapes import area

class AreaTest(unittest.TestCase):
    def test_oblong(self):
        for w, h in [(2, 2), (2, 3)]:
            with self.subTest(w=w, h=h):
                self.assertEqual(area(w, h), w * h)

    def test_square(self):
        """A square's area is known."""
        self.assertEqual(area(2, 2), 4)
`;

describe.runIf(works('Python with pytest', [PYTHON, '-c', 'import pytest']))('imported predictions', () => {
  const right = repo.patchOf(shapes('h * w'));
  const regression = repo.patchOf(shapes('6'));
  const test_patch = repo.patchOf({ 'tests/test_area.py': PYTEST });

  test('each get an honest outcome, and come out again as they went in', async () => {
    const lists = {
      FAIL_TO_PASS: '["tests/test_area.py::test_oblong"]',
      PASS_TO_PASS: '["tests/test_area.py::test_square[two", "tests/test_area.py::test_known_gap"]',
    };
    const stale = right.replace('-    return w + h', '-    return w - h');
    const patches = { trimmed: right.trimEnd(), regression, stale, prose: 'Sorry.', empty: null, missing: undefined };
    const study = await graded({ test_patch, ...lists }, patches);
    expect(study.outcomes).toEqual({
      trimmed: 'passed',
      regression: 'failed:tests',
      stale: 'failed:tests',
      prose: 'failed:tests',
      empty: 'failed:no-work',
      missing: 'failed:no-work',
    });
    expect(study.trial('regression').detail).toBe('Failed: "tests/test_area.py::test_square[two".');
    for (const arm of ['stale', 'prose']) expect(study.trial(arm).detail).toContain('does not apply');
    expect(study.trial('missing').notes).toEqual(['The arm has no work for this cell.']);

    const exported = async (arm) =>
      JSON.parse((await fairtrial(['export', 'swebench', study.root, '--arm', arm])).stdout);
    expect((await exported('stale')).model_patch).toBe(stale);
    expect((await exported('trimmed')).model_patch.split('\n@@')[1]).toBe(right.split('\n@@')[1]);
  });

  test('may skip a PASS_TO_PASS test, but not a FAIL_TO_PASS one', async () => {
    const lists = { FAIL_TO_PASS: ['test_oblong'], PASS_TO_PASS: ['test_square', 'test_skipped'] };
    const skips = repo.patchOf(shapes('__import__("pytest").skip()'));
    const study = await graded({ test_patch, ...lists }, { right, skips });
    expect(study.outcomes).toEqual({ right: 'passed', skips: 'failed:tests' });
    expect(study.trial('skips').detail).toBe('Skipped: "test_oblong".');
  });

  test('are graded by bare names', async () => {
    const lists = { FAIL_TO_PASS: ['test_oblong'], PASS_TO_PASS: ['test_square'] };
    const study = await graded({ test_patch, ...lists }, { right });
    expect(study.results.cells).toMatchObject([{ failToPass: ['test_oblong'], passToPass: ['test_square'] }]);
    expect(study.outcomes).toEqual({ right: 'passed' });
  });

  test("are graded by Django's names, docstrings and subtests included", async () => {
    const fields = {
      repo: 'django/django',
      test_patch: repo.patchOf({ 'tests/rooms/__init__.py': '\n', 'tests/rooms/tests.py': DJANGO }),
      FAIL_TO_PASS: ['test_oblong (rooms.tests.AreaTest.test_oblong)'],
      PASS_TO_PASS: ["A square's area is known."],
    };
    const study = await graded(fields, { right, regression });
    expect(study.results.cells).toMatchObject([{ failToPass: ['test_oblong (rooms.tests.AreaTest)'] }]);
    expect(study.outcomes).toEqual({ right: 'passed', regression: 'failed:tests' });
    expect(study.trial('regression').detail).toContain("A square's area is known.");
  });
});
