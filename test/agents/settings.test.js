import { renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CLIS, cliEnv, hasCli, runScripts, runWithClis, scriptedCli } from '../support/clis.js';
import { tempDir } from '../support/files.js';
import { binOf, PINNED } from '../support/install-clis.js';
import { FIX, fairtrial, makeStudy } from '../support/study.js';

test('validation refuses a setting that the agent cannot pin', async () => {
  const arms = {
    a: { agent: 'claude', effort: 'hihg', contextWindow: 50_000 },
    b: { agent: 'opencode', model: 'luna' },
    c: { agent: 'gemini', effort: 'low' },
  };
  const { code, stderr } = await fairtrial(['validate', makeStudy({ arms }).file]);
  expect(code).toBe(2);
  expect(stderr).toContain('the claude agent has no effort "hihg"');
  expect(stderr).toContain('the claude agent cannot pin a window below 100000 tokens');
  expect(stderr).toContain('the opencode agent needs a provider and a model');
  expect(stderr).toContain('the gemini agent cannot pin effort');
});

test.runIf(CLIS.every(hasCli))('a setting that the CLI would lower for this model stops the trial', async () => {
  const script = [{ silent: true }];
  const seats = {
    effortless: await scriptedCli('claude', script, { model: 'claude-haiku-4-5', effort: 'low' }),
    lowered: await scriptedCli('claude', script, { effort: 'xhigh' }),
    narrowed: await scriptedCli('claude', script, { contextWindow: 500_000 }),
    variant: await scriptedCli('opencode', script, { model: 'openai/gpt-5', effort: 'extreme' }),
    clamped: await scriptedCli('codex', script, { contextWindow: 5_000_000 }),
  };
  const arms = Object.fromEntries(Object.entries(seats).map(([arm, { seat }]) => [arm, seat]));
  const run = await runWithClis({ arms, limits: { attempts: 1 } }, { args: ['--jobs', '2'] });

  expect(new Set(Object.values(run.outcomes))).toEqual(new Set(['fault:cannot-start']));
  expect(run.trial('effortless').detail).toBe('claude gives claude-haiku-4-5 no effort, and the study pins low.');
  expect(run.trial('lowered').detail).toContain('the effort high, and the study pins xhigh');
  expect(run.trial('narrowed').detail).toContain('a contextWindow of 200000, and the study pins 500000');
  expect(run.trial('variant').detail).toMatch(/no effort "extreme" for openai\/gpt-5\. It has .*high/);
  expect(run.trial('clamped').detail).toContain('at most, and the study pins 5000000');
  for (const arm of ['effortless', 'lowered', 'narrowed', 'variant']) expect(seats[arm].server.requests).toEqual([]);
});

test.runIf(hasCli('claude'))(
  'a change of model is disclosed, and a price that the CLI guessed is unknown',
  async () => {
    const run = await runScripts('claude', {
      switching: [{ shell: FIX }, { text: 'Done.', model: 'claude-haiku-4-5' }],
      unlisted: { script: [{ text: 'Done.' }], model: 'a-local-model' },
    });
    expect(run.results.arms.switching.models).toEqual(['claude-opus-4-6', 'claude-haiku-4-5']);
    expect(run.read('report.md')).toContain('The model that switching reported changed during the run');
    expect(run.trial('unlisted').usage).toEqual({ ...run.servers.unlisted.billed(), cost: null });
  },
);

test.runIf(hasCli('codex'))('commands and usage are kept when codex loses its own records', async () => {
  const script = [{ shell: 'rm -r "$CODEX_HOME/sessions"' }, { shell: FIX }, { text: 'Done.' }];
  const run = await runScripts('codex', { tidy: script });
  expect(run.trial()).toMatchObject({ outcome: 'passed', usage: run.servers.tidy.billed() });
  expect(run.transcript().filter(({ command }) => command?.includes(FIX))).toHaveLength(1);
});

test.runIf(hasCli('codex'))('an update of the CLI in the middle of a run is disclosed', async () => {
  const bin = tempDir();
  const install = (firstLine) => {
    writeFileSync(join(bin, 'new'), `#!/bin/sh\n${firstLine}\nexec "${binOf('codex')}/codex" "$@"\n`, { mode: 0o755 });
    renameSync(join(bin, 'new'), join(bin, 'codex'));
  };
  install('');
  const script = () => {
    install('[ "$1" = --version ] && echo 9.9.9 && exit');
    return { text: 'Done.' };
  };
  const spec = { repeats: 2, isolation: { mounts: [dirname(binOf('codex'))] } };
  const options = { args: ['--jobs', '1'], env: { PATH: `${bin}:${cliEnv().PATH}` } };
  const run = await runScripts('codex', { updated: script }, spec, options);
  expect(run.results.arms.updated.versions).toEqual([PINNED.codex.version, '9.9.9']);
  expect(run.read('report.md')).toContain('The CLI of updated changed version during the run');
});
