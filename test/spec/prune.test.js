import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { StudySchema } from '../../engine/spec/schema/study.js';
import { checkShape, fits } from '../../engine/spec/validate.js';

const study = parse(readFileSync(new URL('../../studies/minimist/study.yaml', import.meta.url), 'utf8'));
study.cells.length = 2;

const pathsIn = (value) =>
  Object.entries(typeof value === 'object' ? value : {}).flatMap(([key, inner]) => [
    [key],
    ...pathsIn(inner).map((rest) => [key, ...rest]),
  ]);

test('the quick check of a study agrees with the full one', () => {
  expect(JSON.stringify(StudySchema)).not.toContain('"$ref"');
  const values = fc.constantFrom(undefined, 'text', 0, 3, true, [], [{}], {}, { file: 1 }, { file: 'a' }, { odd: 1 });
  const verdicts = new Set();
  const property = fc.property(fc.constantFrom(...pathsIn(study)), values, (path, value) => {
    const changed = structuredClone(study);
    path.slice(0, -1).reduce((inner, key) => inner[key], changed)[path.at(-1)] = value;
    const data = JSON.parse(JSON.stringify(changed));
    const verdict = checkShape(StudySchema, data, []).length === 0;
    expect(fits(StudySchema, data)).toBe(verdict);
    verdicts.add(verdict);
  });
  fc.assert(property, { seed: 8, numRuns: 100 });
  expect(verdicts.size).toBe(2);
});
