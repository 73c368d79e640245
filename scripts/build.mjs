// Builds dist/. It installs the development dependencies first if they are missing, as on a fresh clone.
import { execFileSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// To prepare a git URL, npm runs a second install in a temporary clone. Under -g that one is global too, and swaps the
// folder that the first is about to fill for a link to the clone, which npm then deletes. This puts the folder back.
// It is still empty, as `bundleDependencies` leaves npm nothing to unpack there before the package itself.
const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
const installed = `${prefix}/lib/node_modules/${name}`;
if (fromGit && existsSync(installed) && realpathSync(installed) === process.cwd()) {
  unlinkSync(installed);
  mkdirSync(installed);
}

if (['esbuild', 'typescript', '@vscode/tree-sitter-wasm'].some((name) => !existsSync(`node_modules/${name}`))) {
  // `npm install -g git+…` runs this script with its own `global` and `prefix` settings in the environment.
  const local = ['--global=false', '--location=project', `--prefix=${process.cwd()}`, '--dry-run=false'];
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', ...local], { stdio: ['ignore', 2, 2] });
}

// Every command loads these, and as separate files they would treble its start-up time.
const BUNDLED = ['@sinclair/typebox', 'ajv', 'commander', 'picomatch', 'yaml'];
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const { build } = await import('esbuild');
const { cacheCore, coreInOneFile, precompileSchemas } = await import('./start-up.mjs');

for (const name of existsSync('dist') ? readdirSync('dist') : []) {
  if (name !== 'types') rmSync(`dist/${name}`, { recursive: true });
}
const options = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  banner: {
    js: "import { createRequire as __require_ } from 'node:module';const require = __require_(import.meta.url);",
  },
  logLevel: 'warning',
};
const { metafile } = await build({
  ...options,
  entryPoints: {
    cli: 'engine/cli/main.ts',
    index: 'engine/index.ts',
    'step-hooks': 'engine/step/hooks.ts',
  },
  outdir: 'dist',
  metafile: true,
  plugins: [precompileSchemas, coreInOneFile],
});

await cacheCore(metafile);

// A worker thread needs little of the core, and so is built apart from it.
await build({ ...options, entryPoints: ['engine/thread.ts'], outdir: 'dist/thread' });

// The relay runs alone inside a sandbox, and the verifier in a Harbor task, so each is one file with no neighbours.
const alone = await build({
  ...options,
  entryPoints: { relay: 'engine/sandbox/relay.ts', 'harbor-verifier': 'engine/authoring/export/harbor-verifier.ts' },
  outdir: 'dist',
  outExtension: { '.js': '.mjs' },
  splitting: false,
  external: [],
  metafile: true,
});

const folders = Object.keys({ ...metafile.inputs, ...alone.metafile.inputs }).flatMap(
  (file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, license, author } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  // saxes ships no licence file.
  return `${name}\n\n${licence ? readFileSync(`${folder}/${licence}`, 'utf8') : `${license} licence, by ${author}\n`}`;
});

// The parser's package has 22 MB of grammars, so it is no dependency, and only these are shipped.
const PARSER = 'node_modules/@vscode/tree-sitter-wasm';
const GRAMMARS = ['javascript', 'typescript', 'tsx', 'python', 'go', 'rust', 'java'];
mkdirSync('dist/parser');
copyFileSync(`${PARSER}/wasm/tree-sitter.js`, 'dist/parser/tree-sitter.cjs');
for (const name of ['tree-sitter', ...GRAMMARS.map((grammar) => `tree-sitter-${grammar}`)]) {
  copyFileSync(`${PARSER}/wasm/${name}.wasm`, `dist/parser/${name}.wasm`);
}
notices.push(`@vscode/tree-sitter-wasm\n\n${readFileSync(`${PARSER}/LICENSE`, 'utf8')}`);
notices.push(readFileSync('scripts/tree-sitter-licence.txt', 'utf8'));
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join('\n\n'));

if (process.argv.includes('--types')) {
  rmSync('dist/types', { recursive: true, force: true });
  execFileSync('node_modules/.bin/tsc', ['--emitDeclarationOnly'], { stdio: ['ignore', 2, 2] });
}
