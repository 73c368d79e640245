// Writes schemas/ from the same definitions that give the TypeScript types.
import { writeFileSync } from 'node:fs';
import { jsonSchema, SCHEMA_NAMES } from '../dist/index.js';

for (const name of SCHEMA_NAMES) {
  const file = new URL(`../schemas/${name}.schema.json`, import.meta.url);
  writeFileSync(file, `${JSON.stringify(await jsonSchema(name), null, 2)}\n`);
}
