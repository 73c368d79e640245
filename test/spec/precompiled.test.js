import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { shapeFindings } from '../../engine/spec/explain.js';
import { StudySchema } from '../../engine/spec/schema/study.js';
import { AJV_OPTIONS, formats } from '../../engine/spec/validate.js';
import { validatorSource } from '../../scripts/start-up.mjs';
import { CHECKOUT, CLI } from '../support/study.js';

const study = parse(readFileSync(new URL('../../studies/minimist/study.yaml', import.meta.url), 'utf8'));
study.cells.length = 2;

const pathsIn = (value) =>
  Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, inner]) => [
    [key],
    ...pathsIn(inner).map((rest) => [key, ...rest]),
  ]);

test('the validator that the build compiles agrees with the one that explains', () => {
  expect(JSON.stringify(StudySchema)).not.toContain('"$ref"');
  const make = new Function('formats', 'require', validatorSource(StudySchema, AJV_OPTIONS));
  const fits = make(formats, createRequire(import.meta.url));
  const values = fc.constantFrom(undefined, 'text', 0, 3, true, [], [{}], {}, { file: 1 }, { file: 'a' }, { odd: 1 });
  const verdicts = new Set();
  const property = fc.property(fc.constantFrom(...pathsIn(study)), values, (path, value) => {
    const changed = structuredClone(study);
    path.slice(0, -1).reduce((inner, key) => inner[key], changed)[path.at(-1)] = value;
    const data = JSON.parse(JSON.stringify(changed));
    const verdict = shapeFindings(StudySchema, data, [], AJV_OPTIONS).length === 0;
    expect(fits(data)).toBe(verdict);
    verdicts.add(verdict);
  });
  fc.assert(property, { seed: 8, numRuns: 40 });
  expect(verdicts.size).toBe(2);
});

test('a valid study is read without loading Ajv', () => {
  const args = [CLI, 'validate', 'studies/fleet/study.yaml'];
  const options = { cwd: CHECKOUT, env: { NODE_DEBUG: 'esm' }, encoding: 'utf8' };
  const loadsAjv = (...more) => /dist\/explain-/.test(spawnSync(process.execPath, [...args, ...more], options).stderr);
  expect([loadsAjv(), loadsAjv('--set', 'repeats=many')]).toEqual([false, true]);
});
