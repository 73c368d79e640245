import { chmodSync, cpSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { hasSandbox } from '../support/programs.js';
import { CHECKOUT, FIX, fairtrial, makeStudy, scripted } from '../support/study.js';
import { endings, hasServers, receiptsIn, startServers } from './support.js';

/** The environment of a machine on which `name` is this script. */
function withProgram(name, script) {
  const dir = tempDir({ [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(dir, name), 0o755);
  return { PATH: `${dir}:${process.env.PATH}` };
}
const noSandbox = () => withProgram('bwrap', 'echo no namespaces here >&2; exit 1');

function otherVersion() {
  const dir = tempDir();
  cpSync(join(CHECKOUT, 'dist'), join(dir, 'dist'), { recursive: true });
  symlinkSync(realpathSync(join(CHECKOUT, 'node_modules')), join(dir, 'node_modules'));
  writeFileSync(join(dir, 'package.json'), '{ "type": "module", "version": "99.0.0" }');
  return join(dir, 'dist/cli.js');
}

describe.runIf(hasServers() && hasSandbox())('a worker', () => {
  let servers;
  beforeAll(async () => {
    servers = await startServers();
  });

  test('that lacks something says so and takes nothing, and a run with no other stops resumably', async () => {
    const study = makeStudy({
      isolation: { sandbox: 'required', secrets: ['AGENT_KEY'] },
      checks: { acceptance: { run: 'cat value.txt > /dev/null && sh "$@"', format: 'tap' } },
    });
    const env = { AGENT_KEY: 'dummy-agent-key' };
    const unfit = {
      keyless: [{}, /keyless declines the arm fixer. The variable AGENT_KEY is not set/],
      open: [{ env: { ...env, ...noSandbox() } }, /open declines .* requires a sandbox.*no namespaces here/],
      newer: [{ env, cli: otherVersion() }, /newer declines the run. It is fairtrial 99.0.0/],
      odd: [
        { env: { ...env, ...withProgram('cat', 'echo odd') } },
        /odd declines .* oracle of value does not pass here/,
      ],
      leaky: [{ env: { AGENT_KEY: 'dummy-store-secret' } }, /leaky declines .* AGENT_KEY, which holds a credential/],
    };
    const workers = await Promise.all(Object.entries(unfit).map(([name, [options]]) => servers.worker(name, options)));
    const waiting = servers.coordinator('run', study);
    for (const worker of workers) {
      await Promise.all([worker, waiting].map(({ says }) => says(unfit[worker.name][1])));
    }
    waiting.child.kill('SIGINT');
    expect((await waiting.ended()).outcomes).toEqual({ fixer: 'pending' });

    const stopped = await servers.coordinator('resume', study, { args: ['--patience', '1'] }).ended();
    expect([stopped.code, stopped.stderr]).toEqual([3, expect.stringContaining('No worker can take value fixer #1.')]);
    expect(receiptsIn(study.root, 'attempt-started')).toEqual([]);

    await servers.worker('fit', { env });
    const ended = await servers.coordinator('resume', study).ended();
    expect(ended.trial().attempts).toMatchObject([{ outcome: 'passed', workers: [{ name: 'fit', sandboxed: true }] }]);
  });

  test('with another toolchain or no sandbox is disclosed, and redacts the credentials that its agent could find', async () => {
    const study = makeStudy({ arms: { fixer: scripted(`echo found dummy-store-secret; ${FIX}`) } });
    await servers.worker('open', { env: noSandbox() });
    const ended = await servers.coordinator('run', study).ended();
    const { isolation, caveats, run } = ended.results;
    expect(ended.outcomes).toEqual({ fixer: 'passed' });
    expect(isolation).toMatchObject({ sandboxed: false, caveats: [expect.stringMatching(/^Worker open: No sandbox/)] });
    expect(caveats).toContainEqual(expect.stringMatching(/differ in sandbox \(.* on the coordinator; none on open\)/));
    expect(run.workers).toMatchObject([{ name: 'open', attempts: 1, toolchain: { node: process.versions.node } }]);
    expect(ended.read('report.md')).toMatch(/worker open .*\| none/);
    expect(ended.evidence('fixer', 'turns/1.stdout')).toBe('found [redacted]\n');

    const strict = [
      'run',
      study.file,
      '--check',
      '--json',
      '--set',
      'isolation.sandbox=required',
      '--reuse',
      study.root,
    ];
    expect((await fairtrial(strict)).json.plan.reused).toBe(0);
  });

  test('is not let start a trial that was waiting when the budget ran out', async () => {
    const spends = scripted(`echo '{"type":"usage","input":1,"output":1,"cost":1}' >> "$TRIAL_EVENTS"; ${FIX}`);
    const study = makeStudy({ arms: { spends }, repeats: 6, budget: { cost: 2 } });
    await servers.worker('only');
    const { code, results } = await servers.coordinator('run', study).ended();
    expect([code, results.run.stopped, results.run.spent.cost]).toEqual([3, 'budget', 2]);
    expect(receiptsIn(study.root, 'attempt-started')).toHaveLength(2);
  });

  test('treats a hold that no step declared as a fault of that step', async () => {
    const files = { 'wait.mjs': `export default { name: 'wait', stage: 'trial', run: () => ({ status: 'hold' }) };` };
    const study = makeStudy({ phases: [{ name: 'wait', uses: './wait.mjs' }], limits: { attempts: 1 } }, { files });
    await servers.worker('only');
    const ended = await servers.coordinator('run', study).ended();
    expect(endings(ended.trial().attempts)).toEqual(['fault:step-error']);
    expect(ended.trial().detail).toContain('without declaring "holds"');
  });
});
