import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commit, git, makeRepo, tempDir } from '../support/files.js';
import { run, scripted } from '../support/study.js';
import { generate, RUNNERS } from './generate.js';

const [seed, cells, arms] = (process.env.DIFFERENTIAL ?? '1,6,6').split(',').map(Number);

const env = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: `${tempDir({ config: '[user]\nname = a\nemail = a@example.invalid\n' })}/config`,
  GIT_CONFIG_NOSYSTEM: '1',
};
const succeeds = (cwd, script) => spawnSync('sh', ['-c', script], { cwd, env, stdio: 'ignore' }).status === 0;

function build(cell) {
  const { dir } = makeRepo([{ README: 'A generated repository.\n' }]);
  git(dir, ['tag', '-a', '-m', 'v1', 'v1']);
  succeeds(dir, cell.base);
  const base = commit(dir, {});
  git(dir, ['branch', 'base']);
  succeeds(dir, cell.oracle);
  const { file, text } = RUNNERS[cell.runner];
  return { repo: dir, base, oracle: commit(dir, { [file]: text, 'test/facts.sh': cell.facts }) };
}

/** One person does the work in a clone and commits it. A maintainer clones that, sets it up and runs the accepted tests. */
function plainVerdict({ setup = ':', runner }, { repo, oracle }, work) {
  const dir = tempDir({ 'work.sh': work });
  const isReady = succeeds(
    dir,
    `git clone -b base ${repo} author && cd author && { ${setup}; } || exit 1
     sh ../work.sh; git add -A && git commit --allow-empty -m work && git clone . ../maintainer && cd ../maintainer &&
     git checkout ${oracle} -- test && { ${setup}; }`,
  );
  expect(isReady, work).toBe(true);
  const passed = succeeds(`${dir}/maintainer`, RUNNERS[runner].accepted);
  rmSync(dir, { recursive: true });
  return passed ? 'passed' : 'failed';
}

test('generated repositories and edits get the verdict that plain git and the runner give', {
  timeout: 900_000,
}, async () => {
  const generated = generate({ seed, cells, arms }).map((cell, index) => ({
    ...cell,
    id: `c${index}`,
    ...build(cell),
  }));
  const cases = generated.flatMap((cell) => cell.works.map((work, index) => ({ cell, work, arm: `a${index}` })));
  const spec = {
    gates: [],
    cells: generated.map(({ id, repo, base, oracle, setup, runner }) => ({
      ...{ id, repo, base, oracle, setup, prompt: 'Make the facts hold.' },
      checks: { acceptance: { run: RUNNERS[runner].run } },
    })),
    arms: Object.fromEntries(
      cases.map(({ arm }) => [arm, scripted('sh "$TRIAL_INPUTS/$TRIAL_CELL-$TRIAL_ARM.sh"; :')]),
    ),
  };
  const exposed = Object.fromEntries(cases.map(({ cell, arm, work }) => [`${cell.id}-${arm}.sh`, work]));
  const { results } = await run(spec, { exposed, args: ['-j', '3'] });

  expect(results.cells.filter(({ admitted }) => !admitted)).toEqual([]);
  const verdicts = cases.map(({ cell, arm, work }) => ({
    facts: cell.facts,
    work,
    engine: results.trials.find((trial) => trial.cell === cell.id && trial.arm === arm).outcome,
    plain: plainVerdict(cell, cell, work),
  }));
  const passes = verdicts.filter(({ plain }) => plain === 'passed').length;
  if (process.env.DIFFERENTIAL) console.log(`${verdicts.length} cases, of which plain git passes ${passes}.`);
  expect(verdicts.filter(({ engine, plain }) => engine !== plain)).toEqual([]);
  expect(Math.min(passes, verdicts.length - passes)).toBeGreaterThan(verdicts.length / 8);
});
