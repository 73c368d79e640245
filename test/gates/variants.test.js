import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mine } from '../authoring/mine-support.js';
import { makeRepo, tempDir } from '../support/files.js';
import { works } from '../support/programs.js';
import { fairtrial, makeStudy, resultsOfCommand, run, scripted } from '../support/study.js';

const hasPython = works('Python', ['/usr/bin/python3', '--version']);
const CHECKS = { acceptance: { run: '/usr/bin/python3 -S "$@"', format: 'exit-code' } };
const historyOf = (source, tests, base = {}) => [
  { 'lib.py': '', ...base },
  { 'lib.py': source, 'test_lib.py': `import lib\n${tests}\n` },
];

/** Admits one cell. `runs` counts the runs of the check on variants. */
async function admit(gates, history, { prompt = 'Add f.', env, files, ...spec } = {}) {
  const { file, root } = makeStudy({ gates, checks: CHECKS, cell: { prompt }, ...spec }, { history, files });
  const study = await resultsOfCommand(['admit', file, '--root', root], root, {
    env: { FAIRTRIAL_WORK: tempDir(), ...env },
  });
  const runs = readdirSync(join(root, 'cells/value/checks/acceptance')).filter((name) => name.startsWith('variant'));
  return { ...study, cell: study.results.cells[0], runs: runs.length };
}
const [FAIR, STRONG] = [{ uses: 'fair-prompt' }, { uses: 'strong-tests' }];
const HALF_TESTED = historyOf(
  'def f(n):\n    if n:\n        return "on"\n    return "off"\n',
  'assert lib.f(1) == "on"',
);

test.runIf(hasPython)('only a `min` rejects weak tests, and the survivors are published either way', async () => {
  const { cell, read } = await admit([{ ...STRONG, with: { min: 0.75 } }], HALF_TESTED);
  expect(cell).toMatchObject({ reason: 'weak-tests', strength: { mutants: 4, killed: 2 }, unstated: null });
  expect(cell.detail).toContain('catch 2 of 4 wrong variants');
  expect(read('report.md')).toMatch(/may behave exactly as the oracle does.*\+ {4}return "Xoff"/s);
  expect((await admit([{ ...STRONG, with: { min: 0.5 } }], HALF_TESTED)).cell.admitted).toBe(true);
});

test.runIf(hasPython)(
  'a variant that hangs is cut off and counts as caught; one that does not build counts for nothing',
  async () => {
    const history = historyOf('def f(n):\n    while n:\n        n -= 1\n    return n\n', 'assert lib.f(3) == 0');
    const { cell, read } = await admit([STRONG], history, { prepare: '! grep -q False lib.py' });
    const outcomes = JSON.parse(read('cells/value/steps/strong-tests/variants.json')).map(({ outcome }) => outcome);
    expect(outcomes.sort()).toEqual(['hung', 'hung', 'unbuilt']);
    expect(cell.strength).toEqual({ mutants: 2, killed: 2, survivors: [] });
  },
);

test.runIf(hasPython)('the two gates add at most 25 runs, and say what those left undecided', async () => {
  const names = [...'abcdefghijklmnopqrst'].map((letter) => `get_${letter}`);
  const history = historyOf(
    names.map((name) => `def ${name}():\n    return True\n`).join(''),
    names.map((name) => `assert lib.${name}()`).join('\n'),
  );
  const { cell, runs } = await admit([{ ...FAIR, with: { reject: false } }, STRONG], history);
  expect(runs).toBe(25);
  expect(cell.unstated).toHaveLength(12);
  expect(cell.concerns.map(({ kind }) => kind)).toEqual(['unstated', 'not-measured']);
  expect(cell.concerns[1].detail).toContain('"get_m"');
});

test.runIf(hasPython)(
  'a chosen number, key and path are unstated; what base, a library or the behaviour gives is not',
  async () => {
    const source = `import json
from helpers.cutting import cut
def strip(text):
    return text.strip()
def f(text, hours):
    return {"shortened": cut(strip(text)), "seconds": hours * 3600, "raw": text.encode("latin_1"), "documented": 1}
`;
    const tests = `import helpers.cutting
got = lib.f(" " + "a" * 50, 2)
assert got["shortened"] == "a" * 37 and got["seconds"] == 7200 and got["documented"]
assert got["raw"].decode("latin_1").strip()`;
    const history = historyOf(source, tests, {
      'README.md': 'The key `documented` is planned.',
      'helpers/__init__.py': '',
    });
    history[1]['helpers/cutting.py'] = 'LONGEST = 37\ndef cut(text):\n    return text[:LONGEST]\n';
    const { cell } = await admit([FAIR], history, {
      prompt: 'Add f, which gives `seconds` for hours, and `raw` bytes.',
    });
    expect(cell.unstated.map(({ kind, text }) => `${kind} ${text}`).sort()).toEqual([
      'number 37',
      'path helpers/cutting.py',
      'text shortened',
    ]);
  },
);

test('another language is not measured, and is admitted', async () => {
  const { results, stdout } = await run({ gates: [FAIR, { ...STRONG, with: { min: 1 } }] });
  expect(results.cells[0]).toMatchObject({ admitted: true, strength: null, unstated: null });
  expect(results.soundCells).toBeNull();
  expect(stdout).toContain('was not measured');
});

test.runIf(hasPython)(
  'results are kept across prompts and arms, but not once they or the check have changed',
  async () => {
    const env = { FAIRTRIAL_WORK: tempDir() };
    const gates = [{ ...FAIR, with: { reject: false } }, STRONG];
    const first = await admit(gates, HALF_TESTED, { env, prompt: 'Add it.' });
    const again = () => admit(gates, HALF_TESTED, { env, prompt: 'Do add it.', arms: { other: scripted('true') } });
    const second = await again();
    expect([first.runs, second.runs]).toEqual([4, 0]);
    expect(second.cell.strength).toEqual(first.cell.strength);

    const cache = join(env.FAIRTRIAL_WORK, 'cache/gates');
    for (const name of readdirSync(cache, { recursive: true }).filter((path) => path.endsWith('.json'))) {
      writeFileSync(join(cache, name), readFileSync(join(cache, name), 'utf8').replace('"passed"', '"failed"'));
    }
    const edited = await again();
    expect([edited.runs, edited.cell.strength]).toEqual([2, first.cell.strength]);
    expect((await admit(gates, HALF_TESTED, { env, setup: 'true' })).runs).toBe(4);

    await fairtrial(['clean'], { env });
    expect(readdirSync(cache)).toEqual([]);
  },
);

test.runIf(hasPython)("a user's gate can run variants, and report a strength of its own", async () => {
  const gate = `import { defineStep, ok } from 'fairtrial';
    export default defineStep({ name: 'empties', stage: 'cell', async run({ cell, checks, readChange }) {
      const [{ path }] = await readChange(cell.oracle);
      const { green } = await checks.judge(await checks.runVariant(cell.oracle, { files: { [path]: '' }, timeout: 60 }));
      return ok({ strength: { mutants: 1, killed: green ? 0 : 1, survivors: [] } });
    } });`;
  const { cell } = await admit([{ uses: './gate.mjs' }], HALF_TESTED, { files: { 'gate.mjs': gate } });
  expect(cell.strength).toEqual({ mutants: 1, killed: 1, survivors: [] });
});

test.runIf(hasPython)('a pass that changes far less than the oracle is pointed out', async () => {
  const rows = Array.from({ length: 12 }, (_, n) => `    if n == ${n + 2}: return ${n}\n`).join('');
  const history = historyOf(`def f(n):\n${rows}    return 1\n`, 'assert lib.f(1) == 1');
  const arms = { short: scripted('echo "def f(n): return 1" > lib.py'), oracle: { agent: 'oracle' } };
  const { results } = await run({ gates: [], checks: CHECKS, arms }, { history });
  expect(results.cells[0].concerns).toEqual([
    {
      kind: 'small-pass',
      detail: expect.stringContaining('short passed with 1 changed line of code, where the oracle has 14'),
    },
  ]);
});

test.runIf(hasPython)(
  'mine states what the tests demand and no more, and a run repeats none of its variants',
  async () => {
    const source = `LONGEST = 37
def split(text):
    return text[:LONGEST]
def shorten(text):
    if not text:
        raise ValueError("nothing to shorten")
    return split(text)
`;
    const tests = `import unittest
assert len(lib.shorten("a" * 50)) == 37 and "a b".split()
unittest.TestCase().assertRaisesRegex(ValueError, "nothing to shorten", lib.shorten, "")`;
    const { dir } = makeRepo(historyOf(source, tests));
    const mined = await mine(dir, ['--test', CHECKS.acceptance.run, '--format', 'exit-code', '--strength', '5m']);
    const prompt = mined.read(mined.study().cells[0].prompt.file);
    for (const part of ['def shorten(text)', 'nothing to shorten', '37 (longest)']) expect(prompt).toContain(part);
    expect(prompt).not.toContain('split');

    const root = join(tempDir(), 'root');
    const { results } = await resultsOfCommand(['admit', join(mined.out, 'study.yaml'), '--root', root], root);
    expect(results.cells[0]).toMatchObject({ admitted: true, unstated: [], strength: { mutants: 3, killed: 3 } });
    expect(readdirSync(join(root, results.cells[0].dir, 'checks/acceptance')).join()).not.toContain('variant');
  },
);
