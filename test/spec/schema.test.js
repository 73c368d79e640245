import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { studySchema } from '../../engine/spec/schema/study.js';
import { load, studyText } from './support.js';

const reference = readFileSync(new URL('../../docs/reference/study.md', import.meta.url), 'utf8');
const example = /```yaml\n(.*?)```/s.exec(reference)[1];

function* properties(schema) {
  if (typeof schema !== 'object') return;
  yield* Object.entries(schema.properties ?? {});
  for (const inner of [...Object.values(schema.properties ?? {}), schema.items, schema.additionalProperties]) {
    yield* properties(inner);
  }
}

test('every key and choice of the schema is in the reference, and every key is described for editors', () => {
  const all = [...properties(studySchema())];
  const words = new Set(all.flatMap(([key, schema]) => [key, ...(schema.enum ?? []).filter(Boolean)]));
  expect(words).toContain('cacheWrite');
  expect([...words].filter((word) => !reference.includes(`\`${word}\``))).toEqual([]);
  expect(all.filter(([, schema]) => !schema.description).map(([key]) => key)).toEqual([]);
});

test("the reference's example is a valid study", async () => {
  expect((await load(example)).spec.repeats).toBe(3);
});

test('the published schema is standard, and takes studies as people write them', () => {
  const fits = new Ajv({ allowUnionTypes: true }).compile(studySchema());
  expect(fits(parse(example))).toBe(true);
  expect(fits(parse(studyText({ 'x-a': 1, env: { CI: true }, cells: [{ id: 1.1, base: 123, prompt: 'x' }] })))).toBe(
    true,
  );
  expect(fits({ extends: 'base.yaml', arms: { a: { model: 'x' }, b: null } })).toBe(true);
  for (const wrong of [{ name: undefined }, { repeets: 1 }, { limits: { time: 'soon' } }, { arms: { a: {} } }]) {
    expect(fits(parse(studyText(wrong))), JSON.stringify(wrong)).toBe(false);
  }
});
