import { posix } from 'node:path';
import { mapAt, textsAt, valueAt } from '../../../base/json.js';
import { shellWord } from '../../../base/shell.js';
import { matcher } from '../../../git/protect.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { splitInlineTests } from '../inline-tests.js';
import { foldersAbove, ifChanged, type Language, type Project, present, readToml } from './runner.js';

const INLINE_TESTS = 'inline-tests.sh';
/** The build folder is in the home, since base need not ignore it. Debug information would double its size. */
const SETTINGS =
  'export CARGO_TARGET_DIR="$HOME/.cache/cargo-target" CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0 RUSTFLAGS=--cap-lints=warn';
/** A sandbox cannot add a toolchain to the machine's. */
const ANY_TOOLCHAIN = `cargo --version > /dev/null 2>&1 || export RUSTUP_TOOLCHAIN="$(rustup default | cut -d ' ' -f 1)"`;
const TOOLCHAIN_FILES = ['rust-toolchain', 'rust-toolchain.toml'];

interface Crate {
  folder: string;
  /** Undefined for the top of a workspace that is no package. */
  name: string | undefined;
  manifest: Record<string, unknown>;
}

const DEPENDENCIES = ['dependencies', 'dev-dependencies', 'build-dependencies'];

/** The crate at the top, the members of its workspace, and those that any of them names by path. */
async function cratesOf(tree: Tree): Promise<Crate[]> {
  const isMember = matcher(
    textsAt(await readToml(tree, 'Cargo.toml'), 'workspace', 'members').map((glob) => `${glob}/Cargo.toml`),
  );
  const paths = new Set(['Cargo.toml', ...[...tree.paths].filter(isMember)]);
  const crates: Crate[] = [];
  for (const path of paths) {
    if (!tree.paths.has(path)) continue;
    const [folder, manifest] = [posix.dirname(path), await readToml(tree, path)];
    crates.push({ folder, name: textsAt(manifest, 'package', 'name')[0], manifest });
    const tables = [manifest, manifest.workspace, ...Object.values(mapAt(manifest, 'target'))];
    const lists = [
      ...tables.flatMap((table) => DEPENDENCIES.map((key) => mapAt(table, key))),
      ...Object.values(mapAt(manifest, 'patch')),
    ];
    for (const other of lists.flatMap((list) => Object.values(mapAt(list))).flatMap((entry) => textsAt(entry, 'path')))
      paths.add(posix.join(folder, other, 'Cargo.toml'));
  }
  return crates;
}

const targetsOf = ({ manifest }: Crate, kind: string): unknown[] => [manifest[kind] ?? []].flat();

/** The files that cargo wants to see before it reads a manifest. */
function entryFiles(tree: Tree, crate: Crate): string[] {
  const declared = Object.entries({
    lib: 'src',
    bin: 'src/bin',
    test: 'tests',
    bench: 'benches',
    example: 'examples',
  }).flatMap(([kind, folder]) =>
    targetsOf(crate, kind).flatMap((target) => {
      const name = valueAt(target, 'name');
      return [...textsAt(target, 'path'), `${folder}/${name}.rs`, `${folder}/${name}/main.rs`];
    }),
  );
  return [
    ...new Set(['src/lib.rs', 'src/main.rs', 'build.rs', ...textsAt(crate.manifest, 'package', 'build'), ...declared]),
  ]
    .map((path) => posix.join(crate.folder, path))
    .filter((path) => tree.paths.has(path));
}

/** cargo's flags for the targets that hold a changed test file. It would take a path for a filter on names. */
function flagsFor(tree: Tree, crate: Crate, file: string): string[] {
  const path = posix.relative(crate.folder, file);
  const has = (own: string) => tree.paths.has(posix.join(crate.folder, own));
  if (path.startsWith('src/'))
    return has('src/lib.rs') && !/^src\/(?:main\.rs|bin\/)/.test(path) ? ['--lib', '--bins'] : ['--tests'];
  const name = /^tests\/([^/]+?)(?:\.rs$|\/)/.exec(path)?.[1];
  const declared = targetsOf(crate, 'test').find(
    (target) => (valueAt(target, 'path') ?? `tests/${valueAt(target, 'name')}.rs`) === path,
  );
  const features = textsAt(declared, 'required-features').map(
    (feature) => `--features ${shellWord(`${crate.name}/${feature}`)}`,
  );
  if (declared) return [`--test ${shellWord(String(valueAt(declared, 'name')))}`, ...features];
  const isFound =
    valueAt(crate.manifest, 'package', 'autotests') !== false &&
    (has(`tests/${name}.rs`) || has(`tests/${name}/main.rs`));
  return [name && isFound ? `--test ${shellWord(name)}` : '--tests'];
}

const hasDependencies = ({ manifest }: Crate): boolean =>
  [...DEPENDENCIES, 'target'].some((key) => Object.keys(mapAt(manifest, key)).length > 0);

/** Doc-tests do not run, since they are part of the solution's text. */
async function cargoProject({ base, oracle, sources, tests }: Change): Promise<Project | null> {
  if (!oracle.paths.has('Cargo.toml')) return null;
  const [before, crates] = [await cratesOf(base), await cratesOf(oracle)];
  const isRust = ({ path }: { path: string }) => path.endsWith('.rs') && oracle.paths.has(path);
  const owned = tests.filter(isRust).flatMap(({ path }) => {
    const [crate] = foldersAbove(path).flatMap((folder) =>
      crates.filter((known) => known.folder === folder && known.name),
    );
    return crate ? { crate, path } : [];
  });
  const names = [...new Set(owned.map(({ crate }) => String(crate.name)))];
  const packages = (wanted: string[]) =>
    crates.length > 1 ? wanted.map((name) => ` --package ${shellWord(name)}`).join('') : '';
  const targets = [...new Set(owned.flatMap(({ crate, path }) => flagsFor(oracle, crate, path)))];
  const features = targets.filter((flag) => flag.startsWith('--features'));

  // In every file that the oracle changes, its test modules take the place of the solution's own tests.
  const inline: Record<string, string> = {};
  for (const { path } of [...sources, ...tests].filter(isRust)) {
    const [was, is] = [await base.read(path), await oracle.read(path)];
    const isSource = !/(?:^|\/)tests\//.test(path);
    if (isSource && /#\[(?:cfg\(.*)?test\b/.test(was + is)) inline[path] = splitInlineTests(path, is).tests;
  }
  const hasInline = Object.keys(inline).length > 0;
  const start = [SETTINGS, ...(present(base, TOOLCHAIN_FILES).length > 0 ? [ANY_TOOLCHAIN] : [])].join('\n');
  const test = (flags: string[]) =>
    [
      start,
      ...(hasInline ? [`sh "$TRIAL_INPUTS/${INLINE_TESTS}" &&`] : []),
      `cargo test --offline --no-fail-fast${packages(names)} ${flags.join(' ')}`,
    ].join('\n');
  const runner = {
    name: 'cargo',
    run: test(targets),
    runAll: test(['--tests', ...features]),
    format: 'libtest',
    takes: (path: string) => path.endsWith('.rs'),
    ...(hasInline && { inline, inputs: [INLINE_TESTS] }),
  };
  if (![...before, ...crates].some(hasDependencies)) return { runner, installs: [{ setup: null, prepare: null }] };

  // With empty files in place of the sources, cargo builds the dependencies alone.
  const known = before.flatMap(({ name }) => (name && names.includes(name) ? name : []));
  const run = [
    `${start}\ncp -R . "$TMPDIR/project" && cd "$TMPDIR/project"`,
    `for file in ${before
      .flatMap((crate) => entryFiles(base, crate))
      .map(shellWord)
      .join(' ')}; do mkdir -p "$(dirname "$file")" && echo 'fn main() {}' > "$file"; done`,
    `cargo fetch && { cargo test --no-run${packages(known)} || true; }`,
    // Else cargo could take the empty crates for up to date.
    `for crate in ${before.flatMap(({ name }) => (name ? shellWord(name) : [])).join(' ')}; do rm -rf "$CARGO_TARGET_DIR/debug/.fingerprint/$crate"-????????????????; done`,
  ].join(' &&\n');
  const key = [
    ...before.map(({ folder }) => posix.join(folder, 'Cargo.toml')),
    ...present(base, ['Cargo.lock', '.cargo', ...TOOLCHAIN_FILES]),
  ];
  const fetch = `{ ${start.replaceAll('\n', '; ')}; cargo fetch --offline || cargo fetch; }`;
  const install = {
    setup: fetch,
    prepare: ifChanged(['Cargo.toml'], fetch),
    hint: "The project's dependencies are fetched. Run cargo with --offline.",
  };
  return { runner, installs: [{ shared: { run, key }, ...install }, install] };
}

export const cargo: Language = {
  files: /\.rs$/,
  manifests: ['Cargo.toml'],
  locks: ['Cargo.lock'],
  project: cargoProject,
};
