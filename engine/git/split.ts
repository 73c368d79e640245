import { posix } from 'node:path';
import { anyOf } from '../base/text.js';
import {
  classifyTestFile,
  FIXTURE_ANYWHERE,
  HELPER_NAME,
  isManifest,
  isRunnerConfig,
  LISTS_SOURCES,
  nameOf,
  rulingOf,
  TEST_NAME,
} from './protect.js';

/*
 * A path alone cannot always tell a test from the product: `app/routes/test/page.js` is product code, and
 * `test-repro.js` is a test. Here the guess from the path is corrected by what files hold, and by who imports them.
 */

/** What is left out of a cell's source diff, besides tests and runner configuration. Plain JSON. */
export interface Protection {
  /** The study's `protect`. */
  globs?: string[];
  /** The paths of the hidden tests and fixtures. */
  hidden?: string[];
  /** Files, and folders with a final slash, that look like tests and are product code. */
  product?: string[];
}

/** The text of those of the files that are small enough to read, by path. */
export type ReadTexts = (paths: string[]) => Promise<Map<string, string>>;

const CODE = /\.([cm]?[jt]sx?|coffee|vue|svelte|astro|py|rb|go|rs|java|kt|scala|groovy|cs|php|exs?|sh|c|cc|cpp|h|hpp)$/;

/** Where projects keep nothing but tests and their helpers. */
const TEST_ROOT = /^(tests?|testing|spec)\/|(^|\/)__tests__\//;
const NESTED_FOLDER = /^(?:[^/]+\/)+?tests?\//;
/** Under these, a folder's name is part of an address or a command. */
const ROUTED = /(^|\/)(routes|pages|views|templates|controllers|commands|api|app)\/(.*\/)?tests?\/$/;
/** Code that is no part of the product, and may well import a test's helper. */
const TOOLING =
  /(^|\/)(scripts?|tools?|bench\w*|examples?|docs?|e2e|cypress|\.\w+)\/|\.(config|conf|stories|bench|setup)\.\w+$|(^|\/)(setup\.py|[gG](ulp|runt)file\.\w+|run_?tests?\.\w+)$/;

/** Names that `node --test`, mocha, jasmine and unittest run, beyond those that always mean a test. */
const DISCOVERED =
  /(^|\/)(test[-_.][^/]*|[^/]*-(test|spec))\.[cm]?[jt]sx?$|(^|\/)test[^/]*\.py$|^spec\/.*\.[cm]?[jt]s$/;
const EXPORTS = /^(export |module\.exports|exports\.|def |class )/m;

const TEST_CODE = anyOf(
  'm',
  /(from|require\() ?['"](node:test|tape|tap|ava|vitest|mocha|chai|uvu|bun:test|@jest\/|@testing-library\/)/,
  /^[ \t]*(describe|it|test)(\.\w+)?\(['"`]/,
  /^[ \t]*(async )?def test_|unittest\.TestCase|^(import|from) (pytest|unittest)\b/,
  /#\[(\w+::)?test\]|^(import |\t)"testing"$|^[ \t]*@Test\b/,
  /['"](not )?ok \d|\b1\.\.\d+['"]?$/,
);
const ASSERTS = /(from|require\() ?['"](node:)?assert\b|^assert /m;

/** Product code may well import pytest, or have a method `test_connection`. */
const PYTHON_TEST = /^(async )?def test_|^class (Test[A-Z_]?\w*:|\w+\([\w.]*TestCase\))/m;

function isScratchTest(path: string, text: string): boolean {
  if (DISCOVERED.test(path)) return TEST_CODE.test(text) || !EXPORTS.test(text);
  if (path.endsWith('.py')) return PYTHON_TEST.test(text);
  return /\.[cm]?[jt]s$/.test(path) && TEST_CODE.test(text) && !EXPORTS.test(text);
}

/** A Rust module in another file, or a file that is compiled in, with the attributes before it. */
const RUST_FILE =
  /((?:#\[[^\]\n]{1,200}\]\s*){0,5})(?:pub(?:\([\w :]+\))? )?mod (?:r#)?(\w+);|include(?:_str|_bytes)?!\(\s*"([^"\n]+)"/g;

/** The files without which a Rust file does not compile. */
function rustImportsOf(path: string, text: string, withTests: boolean): string[] {
  const folder = posix.join('/', posix.dirname(path));
  // A test that shares the file with the product may read its data from anywhere.
  const code = withTests ? text : text.replace(/#\[cfg\(test\)\]\s*mod \w+ \{[\s\S]*/, '');
  return [...code.matchAll(RUST_FILE)].flatMap(([, attributes = '', name = '', file]) => {
    if (!withTests && /cfg\(.*\btest\b(?!["-])/.test(attributes)) return [];
    const named = file ?? /path = "(.+)"/.exec(attributes)?.[1];
    if (named) return posix.join(folder, named).replace(CODE, '');
    return [posix.join(folder, name), posix.join(folder, posix.parse(path).name, name)];
  });
}

/** The paths that a file imports or names. A relative one is resolved, and has a slash in front. */
function importsOf(path: string, text: string, withTests: boolean): string[] {
  if (path.endsWith('.rs')) return rustImportsOf(path, text, withTests);
  const folder = posix.dirname(path);
  const resolved = (name: string) =>
    name.startsWith('.') ? posix.join('/', folder, name) : name.replace(/^[@~#]?\//, '');
  if (!/\.(py|java|kt|scala|groovy)$/.test(path)) {
    const quoted = [...text.matchAll(/['"`]([\w@~#.-]*\/[\w@./[\]$-]{1,200})['"`]/g)];
    return quoted.map(([, name = '']) => resolved(name).replace(CODE, '').replace(/\/$/, ''));
  }
  const statements = text.matchAll(/^[ \t]*(?:from ([\w.]+) )?import (?:static )?(?:\(([^()]{1,2000})\)|([\w., ]+))/gm);
  return [...statements].flatMap(([, from, wrapped, listed = '']) => {
    const names = (wrapped ?? listed).split(',').map((name) => name.trim().split(' ')[0] ?? '');
    const modules =
      from === undefined ? names : [from, ...names.map((name) => `${from.replace(/(?<=\w)$/, '.')}${name}`)];
    return modules.flatMap((module) => {
      const dots = /^\.*/.exec(module)?.[0].length ?? 0;
      const name = module.slice(dots).replaceAll('.', '/');
      if (dots > 0) return resolved(`./${'../'.repeat(dots - 1)}${name}`);
      return name.includes('/') ? name : [`/${name}`, resolved(`./${name}`)];
    });
  });
}

/** The names by which a file can be imported, in the form that `importsOf` gives. */
function namesOf(path: string): string[] {
  const stem = path.replace(CODE, '');
  const isFolder = /(^|\/)(index|__init__)$/.test(stem) || nameOf(path) === 'mod.rs';
  return [stem, ...(isFolder ? [posix.dirname(stem)] : [])].flatMap((name) => {
    const parts = name.split('/');
    return [`/${name}`, ...parts.slice(0, -1).map((_part, index) => parts.slice(index).join('/'))];
  });
}

/** Those of `candidates` that `importers` import, directly or through others. `withTests` counts inline tests too. */
async function importedBy(importers: string[], candidates: string[], read: ReadTexts, withTests = false) {
  const found = new Set<string>();
  for (let next = importers; next.length > 0 && found.size < candidates.length; ) {
    const names = new Set([...(await read(next))].flatMap(([path, text]) => importsOf(path, text, withTests)));
    // Go imports a folder, by a path that starts with the module's.
    const goFolders = new Set(
      [...names].flatMap((name) => name.split('/').map((_part, at, parts) => parts.slice(at).join('/'))),
    );
    const isImported = (path: string) =>
      path.endsWith('.go')
        ? !path.endsWith('_test.go') && goFolders.has(posix.dirname(path))
        : namesOf(path).some((name) => names.has(name));
    next = candidates.filter((path) => !found.has(path) && isImported(path));
    for (const path of next) found.add(path);
  }
  return found;
}

const isProductCode = (path: string): boolean =>
  CODE.test(path) &&
  classifyTestFile(path) === null &&
  !isRunnerConfig(path) &&
  !TOOLING.test(path) &&
  !DISCOVERED.test(path);

/** Whether the path says "test", but could be wrong. */
const isDoubtful = (path: string): boolean =>
  classifyTestFile(path) !== null && !TEST_ROOT.test(path) && !FIXTURE_ANYWHERE.test(path) && !isRunnerConfig(path);

/** Folders named `test` that are not at the top of a package, and hold no test and no helper. */
async function productFolders(paths: string[], read: ReadTexts): Promise<string[]> {
  const packages = new Set(paths.filter(isManifest).map(posix.dirname));
  const folders = new Map<string, string[]>();
  for (const path of paths.filter(isDoubtful)) {
    const folder = NESTED_FOLDER.exec(path)?.[0];
    if (!folder || packages.has(posix.dirname(folder)) || /(^|\/)src\/tests?\/$/.test(folder)) continue;
    folders.get(folder)?.push(path) ?? folders.set(folder, [path]);
  }
  const unnamed = [...folders].filter(([, files]) => !files.some((path) => TEST_NAME.test(nameOf(path))));
  const texts = await read(unnamed.flatMap(([, files]) => files.filter((path) => CODE.test(path))));
  const testsSomething = (path: string) => [TEST_CODE, ASSERTS].some((pattern) => pattern.test(texts.get(path) ?? ''));
  const isOwnCode = (path: string) => CODE.test(path) && !HELPER_NAME.test(nameOf(path));
  return unnamed
    .filter(([folder, files]) => !files.some(testsSomething) && (ROUTED.test(folder) || files.some(isOwnCode)))
    .map(([folder]) => folder);
}

/** Whether an entry of `product` rests on more than the absence of tests in a folder. */
export const isCertain = (entry: string): boolean => !entry.endsWith('/') || ROUTED.test(entry);

export const isListed = (product: string[], path: string): boolean =>
  product.some((entry) =>
    entry.endsWith('/') ? path.startsWith(entry) && !TEST_NAME.test(nameOf(path)) : path === entry,
  );

/**
 * Corrects the guesses for one tree, of which `changed` are the oracle's changes. `product` is for `Protection`, and
 * `tests` are changed files that are tests although their paths do not say so. `disputed` are changed files that lie
 * where only tests are kept, and that the product imports.
 */
export async function splitOf(paths: string[], changed: string[], read: ReadTexts) {
  const all = new Set(paths);
  const folders = await productFolders(paths, read);
  const discovered = changed.filter(
    (path) => all.has(path) && DISCOVERED.test(path) && classifyTestFile(path) === null,
  );
  // `page.js` beside `page.test.js` is what that file tests.
  const hasOwnTest = (path: string) =>
    ['.test', '.spec', '_test'].some((mark) => all.has(path.replace(/\.\w+$/, `${mark}$&`)));
  const doubtful = paths.filter((path) => isDoubtful(path) && CODE.test(path) && !isListed(folders, path));
  const tested = doubtful.filter((path) => hasOwnTest(path) && !HELPER_NAME.test(nameOf(path)));
  const isPresent = (path: string) => all.has(path) && !isRunnerConfig(path);
  const data = changed.filter((path) => isPresent(path) && isDoubtful(path) && !CODE.test(path));
  const code = changed.filter((path) => isPresent(path) && CODE.test(path));
  const amongTests = code.filter((path) => TEST_ROOT.test(path) && classifyTestFile(path) !== null);
  const texts = await read([...new Set([...doubtful, ...code])]);
  const declaresTests = (path: string) => TEST_CODE.test(texts.get(path) ?? '');
  const candidates = [...doubtful.filter((path) => !declaresTests(path)), ...discovered];
  const importers = paths.filter((path) => isProductCode(path) || (CODE.test(path) && isListed(folders, path)));
  const helpers = amongTests.filter((path) => !declaresTests(path) && !/(^|\/)(__init__|conftest)\.py$/.test(path));
  const imported = await importedBy([...importers, ...tested], [...candidates, ...data, ...helpers], read);
  const disputed = helpers.filter((path) => imported.delete(path));
  // A new module can look like an agent's scratch test, and be used by nothing but the oracle's tests.
  const testLike = code.filter((path) => isProductCode(path) && isScratchTest(path, texts.get(path) ?? ''));
  const used = await importedBy([...importers, ...code], testLike, read);
  const tests = discovered.filter(
    (path) =>
      !imported.has(path) &&
      (declaresTests(path) || (ASSERTS.test(texts.get(path) ?? '') && !EXPORTS.test(texts.get(path) ?? ''))),
  );
  const files = new Set([...tested, ...imported, ...used, ...discovered.filter((path) => !tests.includes(path))]);
  return { product: [...folders, ...files], tests, disputed };
}

/**
 * Which of a change's paths stay out of its source diff. Of its new files, a test that a runner would find by itself
 * stays out, so that only the accepted tests decide. One that the rest of the change imports stays in.
 */
export async function protectedAmong(
  { changed, added }: { changed: string[]; added: ReadonlySet<string> },
  { globs = [], hidden = [], product = [] }: Protection,
  read: ReadTexts,
): Promise<Set<string>> {
  const [ruling, isHidden] = [rulingOf(globs), new Set(hidden)];
  const settled = (path: string) =>
    isHidden.has(path) || (ruling(path) ?? (isRunnerConfig(path) || (isListed(product, path) ? false : undefined)));
  const left = new Set(changed.filter((path) => settled(path) ?? classifyTestFile(path) !== null));
  const open = changed.filter((path) => added.has(path) && settled(path) === undefined);
  const unnamed = await read(open.filter((path) => CODE.test(path) && !left.has(path)));
  const scratch = [...unnamed].filter(([path, text]) => isScratchTest(path, text)).map(([path]) => path);
  for (const path of scratch) left.add(path);
  const importers = changed.filter((path) => CODE.test(path) && !left.has(path));
  const mayBeNeeded = (path: string) =>
    isDoubtful(path) || (classifyTestFile(path) === 'fixture' && (!CODE.test(path) || !FIXTURE_ANYWHERE.test(path)));
  const needed = await importedBy(importers, [...scratch, ...open.filter(mayBeNeeded)], read, true);
  // A build that lists a source file fails without it.
  const builds = await read(changed.filter((path) => LISTS_SOURCES.test(path) && !left.has(path)));
  const isBuilt = (path: string) =>
    /\.(c|cc|cpp|h|hpp)$/.test(path) &&
    [...builds.values()].some((text) => text.includes(`${posix.parse(path).name}.`));
  for (const path of [...needed, ...open.filter(isBuilt)]) left.delete(path);
  return left;
}
