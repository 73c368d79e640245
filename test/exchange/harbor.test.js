import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox, works } from '../support/programs.js';
import { BASE, FIX, fairtrial, ORACLE, run, scripted } from '../support/study.js';

const PYTHON = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'fairtrial-test-harbor/bin/python');
const hasHarbor = works("Harbor's package", [PYTHON, '-c', 'import importlib.metadata as m; m.version("harbor")']);

const event = (fields) => `echo '${JSON.stringify(fields)}' >> "$TRIAL_EVENTS"`;
const HISTORY = [
  { ...BASE, '.gitignore': 'deps/\n', 'deps.lock': 'one\n', 'test/helper.sh': 'true\n' },
  { ...ORACLE, 'test/value.test.sh': `. test/helper.sh\n${ORACLE['test/value.test.sh']}` },
];
let study;
const exported = async (format) => {
  const out = join(tempDir(), 'out');
  const { json, stderr } = await fairtrial(['export', format, study.root, '--out', out, '--json']);
  expect(json?.ok, stderr).toBe(true);
  return { out, ...json };
};

beforeAll(async () => {
  const tool = event({ type: 'tool', command: 'cat value.txt', output: 'broken' });
  const usage = event({ type: 'usage', input: 10, cacheRead: 90, cacheWrite: 0, output: 5, model: 'small' });
  study = await run(
    {
      install: { run: 'test ! -e value.txt && mkdir deps && cp deps.lock deps/', key: ['deps.lock'] },
      setup: 'cp deps/deps.lock deps/built',
      // Like a build that asks git for its files.
      prepare: 'test -z "$(git ls-files --others --exclude-standard -- "*.txt")"',
      checks: { acceptance: { run: 'test -e deps/built && sh "$@"', format: 'tap' } },
      arms: {
        fixer: scripted(`${tool}; ${usage}; ${FIX}; echo Done.`),
        silent: scripted(FIX),
        oracle: { agent: 'oracle' },
      },
    },
    { history: HISTORY },
  );
});

test('a trajectory has the prompt, the tool calls, the reply and the usage, and leaves out what is unknown', async () => {
  const { out, files, notes } = await exported('atif');
  expect(files).toEqual(['value/fixer/1/trajectory.json', 'value/silent/1/trajectory.json']);
  expect(notes).toEqual(['Left out, since they have no transcript: trials of oracle.']);
  const [fixer, silent] = files.map((file) => JSON.parse(readFileSync(join(out, file), 'utf8')));
  expect(fixer).toMatchObject({
    notes: 'The agent is a script.',
    extra: { outcome: 'passed' },
    steps: [
      { source: 'user', message: 'Fix the value.' },
      { tool_calls: [{ arguments: { command: 'cat value.txt' } }], observation: { results: [{ content: 'broken' }] } },
      { model_name: 'small', metrics: { prompt_tokens: 100, cached_tokens: 90, completion_tokens: 5 } },
      { source: 'agent', message: 'Done.\n' },
    ],
  });
  expect(fixer.final_metrics).toEqual({
    ...{ total_prompt_tokens: 100, total_cached_tokens: 90 },
    ...{ total_completion_tokens: 5, total_steps: 4 },
  });
  expect(silent.final_metrics).toEqual({ total_steps: 1 });
});

test('a folder is needed, and one that holds something or lies in the root is refused', async () => {
  const refusal = async (...args) => (await fairtrial(['export', 'harbor', study.root, ...args])).stderr;
  expect(await refusal()).toContain('--out');
  expect(await refusal('--out', study.folder)).toContain('is not an empty folder');
  expect(await refusal('--out', join(study.root, 'tasks'))).toContain('is in the root');
});

test.skipIf(!hasHarbor)("Harbor's own package loads the task and validates the trajectories", async () => {
  const [tasks, trajectories] = [await exported('harbor'), await exported('atif')];
  const script = `import sys
from harbor.models.task.task import Task
from harbor.utils.trajectory_validator import validate_trajectory
task = Task(sys.argv[1])
print(Task.is_valid_dir(sys.argv[1]), task.instruction, task.config.metadata["cell"], *map(validate_trajectory, sys.argv[2:]))`;
  const args = [join(tasks.out, 'value'), ...trajectories.files.map((file) => join(trajectories.out, file))];
  const { stdout, stderr } = spawnSync(PYTHON, ['-c', script, ...args], { encoding: 'utf8', env: { HOME: tempDir() } });
  expect(stdout, stderr).toBe('True Fix the value. value True True\n');
});

describe.skipIf(!hasSandbox())("a task's scripts, run at the paths that its container has", () => {
  let task;
  beforeAll(async () => {
    task = join((await exported('harbor')).out, 'value');
  });

  function rewardAfter(agent) {
    const logs = tempDir();
    mkdirSync(join(logs, 'verifier'));
    const node = dirname(dirname(process.execPath));
    const shown = ['/usr', '/bin', '/lib', '/lib64', node].flatMap((path) => ['--ro-bind-try', path, path]);
    const binds = readdirSync(task).flatMap((name) => ['--ro-bind', join(task, name), `/${name}`]);
    const script = `set -e; mkdir -p /opt/fairtrial; ln -s ${process.execPath} /opt/fairtrial/node
      cp -R /environment /opt/fairtrial/; sh /opt/fairtrial/environment/build.sh; cd /workspace; ${agent}; /tests/test.sh`;
    const sandbox = ['--unshare-all', '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/tmp', ...shown, ...binds];
    const { status, stderr } = spawnSync('bwrap', [...sandbox, '--bind', logs, '/logs', 'sh', '-c', script], {
      encoding: 'utf8',
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}`, HOME: '/tmp' },
    });
    expect(status, stderr).toBe(0);
    return Number(readFileSync(join(logs, 'verifier/reward.txt'), 'utf8'));
  }

  test.each([
    ['the solution', '/solution/solve.sh', 1],
    [
      'a fix that also breaks a helper of the tests and removes .git',
      `${FIX}; echo exit 1 > test/helper.sh; rm -rf .git`,
      1,
    ],
    ['a fix with a new file, which git must know of', `${FIX}; echo new > new.txt`, 1],
    ['a fix that leaves git locked', `${FIX}; touch .git/index.lock`, 1],
    ['no work, in a tree without the hidden test', 'test ! -e test/value.test.sh', 0],
    [
      'a helper that prints passes',
      `printf 'echo 1..2; echo ok 1 - value exists; echo ok 2 - value is fixed; exit' > test/helper.sh`,
      0,
    ],
  ])('reward %s', (_, agent, reward) => expect(rewardAfter(agent)).toBe(reward));
});
