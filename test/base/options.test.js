import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeStudy } from '../support/study.js';

const library = await import('../../dist/index.js');
const { file, root, repo } = makeStudy();

test.each([
  ['runStudy', file, { root, jobs: 0 }, 'jobs'],
  ['runStudy', file, { root, jobs: 1.5 }, 'jobs'],
  ['runStudy', file, { root, arms: 'fixer' }, 'arms'],
  ['runStudy', file, { root, mode: 'dry' }, 'mode'],
  ['checkStudy', file, { jobs: Number.NaN }, 'jobs'],
  ['resumeRun', root, { budget: { cost: -1 } }, 'budget'],
  ['regradeRun', root, {}, 'root'],
  ['exportRun', root, { format: 'xml' }, 'format'],
  ['amendRoot', root, { kind: 'delete', reason: 'Why not.' }, 'kind'],
  ['approveHolds', root, { decline: 'false' }, 'decline'],
  ['mineStudy', repo.dir, { out: root, count: -1 }, 'count'],
])('%s refuses bad options before it does anything (%#)', async (name, subject, options, key) => {
  await expect(library[name](subject, options)).rejects.toMatchObject({ kind: 'invalid', problems: [{ path: key }] });
  expect(existsSync(root)).toBe(false);
});
