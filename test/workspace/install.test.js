import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import {
  BASE,
  FIX,
  fairtrial,
  makeStudy,
  ORACLE,
  resultsOfCommand,
  run,
  scripted,
  start,
  until,
} from '../support/study.js';

/** A large folder of dependencies, in the workspace and in the home. Each run of it has a mark of its own. */
const INSTALL = `seen=$(find . "$TRIAL_INPUTS/" -type f | sort | tr '\\n' ' '); echo "saw $seen"
mkdir -p deps "$HOME/cache"; for n in $(seq 320); do echo $n > deps/$n; echo $n > "$HOME/cache/$n"; done
cp deps.lock deps/version; od -An -N8 -tx8 /dev/urandom | tee deps/mark; echo edited > deps.lock`;
const install = { run: INSTALL, key: ['*.lock'] };
const PROJECT = { ...BASE, '.gitignore': 'deps/\nbuilt/\n', 'deps.lock': 'one\n', 'src/a.txt': 'a\n' };
const NEEDS_DEPS = `test "$(cat deps/1 "$HOME/cache/1")" = "$(printf '1\\n1')" && cmp deps.lock deps/version && sh "$@"`;
const checks = { acceptance: { run: NEEDS_DEPS, format: 'tap' } };
const history = [PROJECT, ORACLE];

const marksOf = (study) => study.results.cells.map(({ id }) => study.read('cells', id, 'install.log').split('\n')[1]);
const installsIn = (work) =>
  readdirSync(join(work, 'cache/installs')).filter((name) => existsSync(join(work, 'cache/installs', name, 'content')));
const revert = (lock) => ({ 'value.txt': 'broken\n', 'test/value.test.sh': null, 'deps.lock': lock });

describe.each(hasSandbox() ? ['required', 'none'] : ['none'])('an install, with the sandbox %s', (sandbox) => {
  const env = { FAIRTRIAL_WORK: tempDir() };
  const layout = {
    history: [PROJECT, ORACLE, revert('one\n'), ORACLE, revert('two\n'), ORACLE],
    files: { 'secret.txt': 'x' },
  };
  const spec = ({ commits }) => ({
    isolation: { sandbox },
    install,
    setup: 'rm deps/2; mkdir built; for n in $(seq 320); do echo $n > built/$n; done',
    checks: { acceptance: { run: `test ! -e deps/2 -a -e built/3 && ${NEEDS_DEPS}`, format: 'tap' } },
    cells: [0, 2, 4].map((at) => ({ id: `c${at}`, base: commits[at], oracle: commits[at + 1], prompt: 'Fix it.' })),
    arms: {
      spoiler: scripted(`echo 0 > deps/1; echo 0 > "$HOME/cache/1"; rm built/3; rm -rf deps; git mv src lib && ${FIX}`),
      reader: scripted(
        `test "$(cat deps/1 built/3 | tr -d '\\n')" = 13 -a ! -e deps/2 -a -z "$(git status -s)" && ${FIX}`,
      ),
    },
  });
  let study;
  beforeAll(async () => {
    study = await run(spec, { ...layout, env, args: ['-j', '3'] });
  });

  test('runs once for each content of its key files, and the root says which each cell had', () => {
    const [first, second, third] = study.results.cells.map((cell) => cell.install);
    expect([first === second, first === third, first]).toEqual([true, false, expect.stringMatching(/^[0-9a-f]{32}$/)]);
    expect(new Set(marksOf(study)).size).toBe(2);
  });

  test('sees its key files, and neither the sources nor the inputs', () => {
    expect(study.read('cells/c0/install.log').split('\n')[0]).toBe('saw ./deps.lock ');
  });

  test("lies under setup and every tree, and a trial's writes reach no other trial and no check", () => {
    expect(study.results.trials.map(({ outcome }) => outcome)).toEqual(Array(6).fill('passed'));
    expect(study.trial('spoiler').changed).toEqual(['lib/a.txt', 'src/a.txt', 'value.txt']);
  });

  test('is shared with a later run, until clean removes it', async () => {
    expect(marksOf(await run(spec, { ...layout, env, args: ['--arm', 'reader'] }))).toEqual(marksOf(study));
    const { json } = await fairtrial(['clean', '--json'], { env });
    expect(json.removed.filter(({ path }) => path.includes('/cache/installs/'))).toHaveLength(2);
    expect(installsIn(env.FAIRTRIAL_WORK)).toEqual([]);
  });
});

test('an install that fails rejects its cell, with its log and the files that it saw', async () => {
  const { file, root } = makeStudy({ install: { run: 'cat src/a.txt', key: ['deps.lock'] } }, { history });
  const study = await resultsOfCommand(['run', file, '--root', root], root);
  expect(study.results.cells[0]).toMatchObject({
    reason: 'setup-failed',
    detail: expect.stringMatching(/^The install exited with 1\..*It saw only deps\.lock\./),
  });
  expect(study.read('cells/value/install.log')).toContain('src/a.txt');
});

test('an install that holds its own path works without a sandbox, and no copy writes to another', async () => {
  const bound = { run: 'mkdir deps; echo "$PWD" > deps/root', key: [] };
  const acceptance = { run: 'test "$(cat deps/root)" = "$PWD" && sh "$@"', format: 'tap' };
  const study = await run({ isolation: { sandbox: 'none' }, install: bound, checks: { acceptance } }, { history });
  expect(study.outcomes).toEqual({ fixer: 'passed' });
});

test('a kill leaves no half of an install, and two runs at once install once', async () => {
  const [flags, env] = [tempDir(), { FAIRTRIAL_WORK: tempDir() }];
  const pause = `echo >> ${flags}/began; if [ "$(wc -l < ${flags}/began)" -eq 1 ]; then sleep 20; fi`;
  const spec = { isolation: { sandbox: 'none' }, install: { ...install, run: `${INSTALL}\n${pause}` }, checks };
  const doomed = makeStudy(spec, { history });
  const { child, done } = start(['run', doomed.file, '--root', doomed.root], { env });
  await until(() => existsSync(join(flags, 'began')));
  child.kill('SIGKILL');
  await done;
  const [one, other] = await Promise.all([run(spec, { history, env }), run(spec, { history, env })]);
  expect([one.outcomes.fixer, other.outcomes.fixer]).toEqual(['passed', 'passed']);
  expect(marksOf(one)).toEqual(marksOf(other));
});

test('past its limit the cache loses the install that was wanted longest ago, and never one in use', async () => {
  const env = { FAIRTRIAL_WORK: tempDir(), FAIRTRIAL_CACHE_LIMIT: '1kB' };
  const withLock = (lock) => run({ install, checks }, { history: [{ ...PROJECT, 'deps.lock': lock }, ORACLE], env });
  await withLock('one\n');
  const second = await withLock('two\n');
  expect(second.outcomes).toEqual({ fixer: 'passed' });
  expect(installsIn(env.FAIRTRIAL_WORK)).toEqual([second.results.cells[0].install]);
});

test('a held workspace keeps its own changes to the installed files when it is opened again', async () => {
  const agent = `if [ "$TRIAL_TURN" = 1 ]; then echo mine > deps/3; rm deps/4
    elif [ "$(cat deps/3 deps/5 | tr -d '\\n')" = mine5 -a ! -e deps/4 ]; then ${FIX}; fi`;
  const phases = [{ uses: 'agent' }, { uses: 'approval' }];
  const { root } = await run({ install, checks, phases, arms: { fixer: scripted(agent) } }, { history });
  await fairtrial(['clean']);
  await fairtrial(['approve', root, '--message', 'Go on.']);
  expect((await resultsOfCommand(['resume', root], root)).outcomes).toEqual({ fixer: 'passed' });
});

test('the start trees on disk follow -j, not the number of cells', async () => {
  const work = tempDir();
  const study = await run(
    ({ commits: [base, oracle] }) => ({
      isolation: { sandbox: 'none' },
      gates: [],
      cells: Array.from({ length: 12 }, (_, index) => ({ id: `c${index}`, base, oracle, prompt: 'Fix it.' })),
      arms: { counter: scripted(`ls -d ${work}/benches/*/*/tree | wc -l; ${FIX}`) },
    }),
    { env: { FAIRTRIAL_WORK: work } },
  );
  const counts = study.results.trials.map(({ dir }) => Number(study.read(dir, 'turns/1.stdout')));
  expect([Math.min(...counts) > 0, Math.max(...counts), study.results.arms.counter.passed]).toEqual([true, 6, 12]);
});
