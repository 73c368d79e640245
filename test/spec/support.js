import { join } from 'node:path';
import { Type } from '@sinclair/typebox';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { Closed } from '../../engine/base/shape.js';
import { loadSpec } from '../../engine/spec/load.js';
import { SeatSchema } from '../../engine/spec/schema/arm.js';
import { Duration, Named, Prompt } from '../../engine/spec/schema/values.js';
import { tempDir } from '../support/files.js';

const gate = (name) => ({ name, stage: 'cell', options: Closed({ runs: Type.Integer({ minimum: 1, default: 2 }) }) });

/** Stand-ins for the built-in steps, with one option of each kind that the loader resolves. */
export const catalog = {
  builtIn: {
    'red-at-base': gate('red-at-base'),
    'green-with-oracle': gate('green-with-oracle'),
    'blind-prompt': { name: 'blind-prompt', stage: 'cell' },
    run: {
      name: 'run',
      stage: 'trial',
      anyStage: true,
      options: Closed({ run: Type.String(), timeout: Type.Optional(Duration()) }),
    },
    agent: {
      name: 'agent',
      stage: 'trial',
      options: Closed({ prompt: Type.Optional(Prompt()), until: Type.Optional(Type.String()) }),
      rules: ({ until }, spec) =>
        until && !spec.cells[0].checks[until]
          ? [{ path: ['until'], message: `No check ${until}.`, remedy: 'Add it.' }]
          : [],
    },
    review: {
      name: 'review',
      stage: 'trial',
      options: Closed({
        seats: Named(SeatSchema),
        wait: Duration({ default: '2m' }),
        mode: Type.Optional(Type.Union([Type.Literal('strict'), Type.Literal('lenient')])),
        page: Type.Optional(
          Type.Union([Closed({ run: Type.String() }), Closed({ url: Type.String(), every: Duration() })]),
        ),
      }),
    },
  },
  load: async (file) => (await import(file)).default,
};

export const cell = { id: 'one', base: 'v1', oracle: 'v2', prompt: 'Fix it.' };

/** A small valid study, with `changes` over its top-level keys. */
export const studyText = (changes = {}) =>
  stringify({
    version: 1,
    name: 'sample',
    repo: '../repo',
    cells: [cell],
    arms: { none: { agent: 'noop' } },
    checks: { acceptance: { run: 'npm test' } },
    ...changes,
  });

/** `study` is YAML text, or changes to the small study. */
export function writeStudy(study, files = {}) {
  return join(tempDir({ 'study.yaml': typeof study === 'string' ? study : studyText(study), ...files }), 'study.yaml');
}

export const load = (study, files, set) => loadSpec(writeStudy(study, files), { catalog, set });

/** The problems of a study that must be refused. Each must say where it is, and what to do. */
export async function problemsOf(study, files, set) {
  const error = await load(study, files, set).then(
    () => expect.unreachable('the study was accepted'),
    (refusal) => refusal,
  );
  if (error.name !== 'Refusal') throw error;
  expect(error.kind).toBe('invalid');
  for (const problem of error.problems) {
    expect(problem.remedy, problem.message).toBeTruthy();
    if (!problem.file?.startsWith('--set')) expect(problem.line, problem.message).toBeGreaterThan(0);
  }
  return error.problems;
}

/** The only problem of a study, as its message and remedy. */
export async function problemOf(study, files, set) {
  const problems = await problemsOf(study, files, set);
  expect(problems.map(({ message }) => message)).toHaveLength(1);
  return `${problems[0].message} ${problems[0].remedy}`;
}
