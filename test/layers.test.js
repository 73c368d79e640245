import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

/** Lowest first. A file imports from its own folder and from earlier rows. A new folder needs only its name here. */
const LAYERS = [
  ['base'],
  ['adapters', 'syntax'],
  ['checks'],
  ['spec'],
  ['receipts'],
  ['git'],
  ['sandbox'],
  ['agents'],
  ['forensics', 'step'],
  ['supervision'],
  ['scoring'],
  ['report'],
  ['workspace', 'steps'],
  ['attempt'],
  ['cell'],
  ['run'],
  ['commands'],
  ['authoring', 'queue'],
  ['index.ts', 'thread.ts'],
  ['cli'],
];

const checkout = fileURLToPath(new URL('..', import.meta.url));
const sources = new Map(
  ['engine', 'steps']
    .flatMap((top) => readdirSync(join(checkout, top), { recursive: true }).map((path) => `${top}/${path}`))
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [file, readFileSync(join(checkout, file), 'utf8')]),
);
const files = [...sources.keys()];

const folderOf = (file) => file.replace(/^engine\//, '').split('/')[0];
const rankOf = (file) => LAYERS.findIndex((row) => row.includes(folderOf(file)));

const IMPORT = /^(?:import|export) (type )?(?:[^;'=]*? from )?'([^']+)'|\bimport\(\s*'([^']+)'/gm;
const imports = [...sources].flatMap(([from, text]) =>
  [...text.matchAll(IMPORT)].map(([, typeOnly, eager, lazy]) => {
    const name = eager ?? lazy;
    const to = name.startsWith('.') ? posix.join(from, '..', name.replace(/\.js$/, '.ts')) : name;
    return { from, to, typeOnly: typeOnly !== undefined };
  }),
);
const own = imports.filter(({ to }) => sources.has(to));
const named = (edges) => edges.map(({ from, to }) => `${from} -> ${to}`);

test('eager, lazy and type imports are all seen, and every folder has a layer', () => {
  expect(named(own)).toEqual(
    expect.arrayContaining(
      ['steps/index.ts', 'engine/commands/run.ts', 'engine/spec/types.ts'].map((to) => `engine/index.ts -> ${to}`),
    ),
  );
  expect([...new Set(files.filter((file) => rankOf(file) < 0).map(folderOf))]).toEqual([]);
});

test('imports between folders point down', () => {
  expect(named(own.filter(({ from, to }) => folderOf(from) !== folderOf(to) && rankOf(to) >= rankOf(from)))).toEqual(
    [],
  );
});

test('no file imports itself through others', () => {
  let edges = own.filter(({ typeOnly }) => !typeOnly);
  // An edge of a cycle has one before it and one after it. Dropping the rest until none is left to drop leaves cycles.
  for (let before = Infinity; edges.length < before; ) {
    before = edges.length;
    const [importers, imported] = ['from', 'to'].map((end) => new Set(edges.map((edge) => edge[end])));
    edges = edges.filter(({ from, to }) => imported.has(from) && importers.has(to));
  }
  expect(named(edges)).toEqual([]);
});

test('only engine/index.ts imports the steps', () => {
  const importers = own.filter(({ from, to }) => folderOf(to) === 'steps' && folderOf(from) !== 'steps');
  expect(named(importers)).toEqual(['engine/index.ts -> steps/index.ts']);
});

test('steps and scoring do no I/O of their own', () => {
  const io = /^(node:(fs|child_process|https?|net)(\/.*)?|execa)$/;
  const pure = ({ from, typeOnly }) => ['steps', 'scoring'].includes(folderOf(from)) && !typeOnly;
  expect(named(imports.filter((edge) => pure(edge) && io.test(edge.to)))).toEqual([]);
});

test('only the CLI prints or sets an exit code', () => {
  const prints = (file) => /\bconsole\.\w+\(|\bprocess\.(stdout|stderr|exit|exitCode)\b/.test(sources.get(file));
  // The relay is a program of its own, inside the sandbox.
  expect(files.filter((file) => folderOf(file) !== 'cli' && prints(file))).toEqual(['engine/sandbox/relay.ts']);
});
