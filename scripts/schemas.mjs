// Writes schemas/ and the generated parts of docs/reference/, from the definitions that the engine itself uses.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { jsonSchema, SCHEMA_NAMES } from '../dist/index.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

for (const name of SCHEMA_NAMES)
  writeFileSync(`schemas/${name}.schema.json`, `${JSON.stringify(await jsonSchema(name), null, 2)}\n`);

// The reference is made from the engine's TypeScript, which Node 20 cannot import.
const outdir = 'dist/reference';
await build({
  entryPoints: ['scripts/reference.js'],
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
try {
  const { fill, PAGES } = await import(`../${outdir}/reference.js`);
  for (const page of PAGES) writeFileSync(page, fill(readFileSync(page, 'utf8')));
} finally {
  rmSync(outdir, { recursive: true });
}
