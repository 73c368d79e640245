import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { cell, load, problemsOf } from './support.js';

test('a small study gets every default', async () => {
  const { spec, file } = await load({});
  const check = { run: 'npm test', format: 'exit-code', timeout: 600, tree: 'source', git: false, setup: null };
  expect(spec).toStrictEqual({
    version: 1,
    name: 'sample',
    question: null,
    isolation: {
      history: 'ancestors',
      sandbox: 'required',
      network: null,
      setupNetwork: 'host',
      secrets: [],
      mounts: [],
    },
    env: {},
    inputs: {},
    cells: [
      {
        ...cell,
        repo: join(dirname(file), '../repo'),
        tests: null,
        fixtures: null,
        expect: null,
        tags: {},
        setup: null,
        prepare: null,
        protect: [],
        checks: { acceptance: { ...check, env: {}, mounts: [], network: 'none', services: {} } },
      },
    ],
    arms: { none: { agent: 'noop' } },
    vary: null,
    repeats: 1,
    limits: { time: 2700, attempts: 2, backoff: 5 },
    budget: { cost: null, tokens: null },
    services: {},
    gates: [
      { name: 'red-at-base', uses: 'red-at-base', with: { runs: 2 } },
      { name: 'green-with-oracle', uses: 'green-with-oracle', with: { runs: 2 } },
      { name: 'blind-prompt', uses: 'blind-prompt', with: {} },
    ],
    phases: [{ name: 'agent', uses: 'agent', with: {} }],
    graders: [],
    scoring: null,
    collect: {},
    amendments: [],
  });
});

test('all problems come at once, in order, each at its line and column, and none is an echo of another', async () => {
  const problems = await problemsOf(`version: 1
name: sample
repo: .
cells:
  - id: one
    base: v1
    promt: Fix it.
  - { id: ONE, base: v1, prompt: { file: two.md } }
arms:
  luna: { agent: codex, effort: low, contextWindow: 400k }
  terra:
    agent: codex
    efort: low
    contextWindow: 272000
vary: [model]
limits: { time: soon }
checks: { acceptance: { run: npm test, format: tapp } }
gates: [{ uses: red-at-bse }]
`);
  expect(problems.map(({ line, column, message, remedy }) => `${line}:${column} ${message} ${remedy}`)).toEqual([
    '7:5 cells[0].promt is not a known key. Did you mean "prompt"?',
    '8:7 The cells one and ONE differ only in case. Rename one of them.',
    expect.stringMatching(/^8:36 cells\[1\].prompt.file names two.md, which is not in "inputs". There is no /),
    '13:5 arms.terra.efort is not a known key. Did you mean "effort"?',
    '14:5 Arms luna and terra differ in contextWindow (400000, 272000), but only model may vary. Give both the same value, or add contextWindow to "vary".',
    '16:11 limits.time must be a duration, but it is "soon". Write it like 45m, 1h30m or 500ms, or as a number of seconds.',
    '17:40 checks.acceptance.format must be tap, junit, ctrf, libtest, go-test or exit-code, but it is "tapp". Did you mean "tap"?',
    '18:11 There is no step "red-at-bse". Did you mean "red-at-base"?',
  ]);
});
