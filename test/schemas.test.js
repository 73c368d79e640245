import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonSchema, SCHEMA_NAMES } from '../dist/index.js';

test.each(SCHEMA_NAMES)('schemas/%s.schema.json is current; "npm run schemas" writes it', async (name) => {
  const stored = readFileSync(new URL(`../schemas/${name}.schema.json`, import.meta.url), 'utf8');
  expect(JSON.parse(stored)).toEqual(JSON.parse(JSON.stringify(await jsonSchema(name))));
});
