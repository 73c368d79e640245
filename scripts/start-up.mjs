// The parts of the build that make a command start quickly.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { _, Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build, transformSync } from 'esbuild';

/** Gives each distinct map of the schema a function of its own, so that V8 compiles only those that a study uses. */
function withDefinitions(schema) {
  const definitions = new Map();
  const text = JSON.stringify(schema, (key, value) =>
    key === 'description' && typeof value === 'string' ? undefined : value,
  );
  const top = JSON.parse(text, (_key, value) => {
    if (!value?.type || !value.properties) return value;
    const id = JSON.stringify(value);
    if (!definitions.has(id)) definitions.set(id, [`d${definitions.size}`, value]);
    return { $ref: `#/definitions/${definitions.get(id)[0]}` };
  });
  return { ...top, definitions: Object.fromEntries(definitions.values()) };
}

/** The body of a function that takes `formats` and `require`, and returns a validator. */
export function validatorSource(schema, options) {
  const code = { source: true, formats: _`formats` };
  const ajv = new Ajv({ ...options, messages: false, inlineRefs: false, code });
  return `const module = {};${standaloneCode(ajv, ajv.compile(withDefinitions(schema)))};return module.exports;`;
}

async function loadSchemas() {
  const contents = `
    export { StudySchema } from './engine/spec/schema/study.js';
    export { AJV_OPTIONS, keyOfSchema } from './engine/spec/validate.js';
    export { builtInSteps } from './steps/index.js';`;
  // The file lies in dist/ for a moment, from where it finds the packages that it imports.
  const outfile = resolve('dist/schemas.mjs');
  const stdin = { contents, resolveDir: '.' };
  const packages = { name: 'packages', setup: leaveOutPackages };
  await build({ stdin, outfile, bundle: true, format: 'esm', platform: 'node', plugins: [packages] });
  return import(pathToFileURL(outfile)).finally(() => rmSync(outfile));
}

/** TypeBox is bundled, since it has hundreds of files. Nothing that is loaded on demand is needed for the schemas. */
function leaveOutPackages(build) {
  build.onResolve({ filter: /./ }, ({ path, kind }) =>
    kind === 'dynamic-import' || !/^(\.|@sinclair\/typebox)/.test(path) ? { external: true } : null,
  );
}

/** Compiles the schemas of the study and of the built-in steps now, so that a valid study never loads Ajv. */
export const precompileSchemas = {
  name: 'precompile-schemas',
  setup(build) {
    build.onLoad({ filter: /engine\/spec\/validate\.ts$/ }, async ({ path }) => {
      const { StudySchema, builtInSteps, AJV_OPTIONS, keyOfSchema } = await loadSchemas();
      const schemas = [StudySchema, ...Object.values(builtInSteps).flatMap(({ options }) => options ?? [])];
      const byKey = new Map(schemas.map((schema) => [keyOfSchema(schema), schema]));
      const lines = [...byKey].map(
        ([key, schema]) => `precompiled.set('${key}', () => { ${validatorSource(schema, AJV_OPTIONS)} });`,
      );
      return { contents: [readFileSync(path, 'utf8'), ...lines].join('\n'), loader: 'ts' };
    });
  },
};

/** What nearly every command loads. */
const CORE = ['engine/cli/program.ts', 'engine/spec/load.ts', 'engine/spec/inputs.ts'];

/**
 * esbuild writes one file for each set of entry points that share some code, and every `import()` is an entry point.
 * That would scatter the core over fifty files, and Node takes a millisecond for each. Once every entry point imports
 * the whole core, it is one file.
 */
export const coreInOneFile = {
  name: 'core-in-one-file',
  setup(build) {
    const imports = CORE.map((file) => `import ${JSON.stringify(resolve(file))};`).join('');
    build.onResolve({ filter: /./ }, ({ path, kind, resolveDir }) => {
      if (kind === 'dynamic-import' && path.startsWith('.'))
        return { path: relative('.', resolve(resolveDir, path.replace(/\.js$/, '.ts'))), namespace: 'with-core' };
      return kind === 'entry-point' && /(cli\/main|engine\/index)\.ts$/.test(path)
        ? { path, namespace: 'with-core' }
        : null;
    });
    build.onLoad({ filter: /./, namespace: 'with-core' }, ({ path }) => {
      const hashbang = /^#!.*\n/.exec(readFileSync(path, 'utf8')) ?? '';
      return { contents: `${hashbang}${imports}export * from ${JSON.stringify(resolve(path))};`, resolveDir: '.' };
    });
  },
};

/**
 * Compiling the core would take longer than running it. Node 20 can load compiled code only for a classic script, so
 * the core becomes one, and a small module takes its place. V8 compiles as usual if the cache is absent or does not fit.
 */
export async function cacheCore({ outputs }) {
  const [file, { imports, exports }] = Object.entries(outputs).find(([, { inputs }]) => CORE[0] in inputs);
  const { code } = transformSync(
    readFileSync(file, 'utf8').replace(/^import \{ createRequire as __require_ .*\n/, ''),
    {
      format: 'cjs',
      define: { 'import.meta.url': '__url' },
    },
  );
  // esbuild escapes all but regular expressions, and Node reads pure ASCII in half the time.
  const ascii = code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  writeFileSync(
    'dist/core.cjs',
    `(function (module, require, __import, __url) {${ascii.replace(/(?<=^|[\s(,[])import\(/gm, '__import(')}\n})`,
  );

  const modules = imports
    .filter(({ kind, path }) => kind === 'import-statement' && !path.startsWith('node:'))
    .map(({ path, external }) => (external ? path : `./${basename(path)}`));
  const loader = `
    import { createRequire } from 'node:module';
    ${modules.map((path, index) => `import * as module${index} from '${path}';`).join('\n')}
    const modules = { ${modules.map((path, index) => `'${path}': { __esModule: true, ...module${index} }`)} };
    const require = createRequire(import.meta.url);
    const { existsSync, readFileSync } = require('node:fs');
    const filename = require.resolve('./core.cjs');
    export const cacheFile = \`\${filename}.\${process.arch}-\${process.version}.cache\`;
    const cachedData = existsSync(cacheFile) ? readFileSync(cacheFile) : undefined;
    export const script = new (require('node:vm').Script)(readFileSync(filename, 'latin1'), { filename, cachedData });
    const core = {};
    script.runInThisContext()(core, (name) => modules[name] ?? require(name), (name) => import(name), import.meta.url);
    export const { ${exports} } = core.exports;`;
  writeFileSync(file, transformSync(loader).code);

  // The cache holds the functions that have run by now.
  const { script, cacheFile, buildProgram } = await import(pathToFileURL(file));
  const { checkPins, demoStudy, loadStudy } = await import(pathToFileURL('dist/index.js'));
  buildProgram();
  await checkPins(await loadStudy(demoStudy()));
  writeFileSync(cacheFile, script.createCachedData());
}
