import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isWithin, readIfPresent } from '../base/files.js';
import { isRecord } from '../base/json.js';
import { withoutBom } from '../base/text.js';
import { layFiles } from './overlay.js';
import { isManifest, LISTS_SOURCES, nameOf } from './protect.js';

/*
 * The hidden tests may need a package that only the oracle's manifest declares. No agent can know that, so what the
 * oracle declares for development comes with the hidden tests, and is added to whatever manifests the work has. So are
 * the runner's settings there.
 */

/** A manifest or a lock file, at base and with the oracle. `before` is empty if base has none. */
export interface ManifestChange {
  path: string;
  before: string;
  after: string;
  /** Its text after setup, if that differs from `before`. */
  setUp?: string;
}

/** The tables of package.json, composer.json, Cargo.toml and pyproject.toml that only development uses. */
const DEVELOPMENT_KEY =
  /^(devDependencies|require-dev|(target\..+\.)?dev-dependencies|workspace\.dependencies|dependency-groups|project\.optional-dependencies\.(tests?|testing|dev)|tool\.(poetry\.group|(poetry|uv|pdm)\.dev-dependencies|hatch\.envs))$/;
const isRunnerKey = (key: string) => /^(jest|mocha|ava|tap|tool\.pytest|scripts\.test:.*)$/.test(key);
const DEVELOPMENT_LIST =
  /(^|\/)(requirements[-_./](dev|test)\w*|(dev|test)\w*[-_]requirements|tests?\/requirements)\.(txt|in)$/;
const LOCK = /(^|\/)(.*\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$/;
export const MANIFEST_BYTES = 4 * 1024 * 1024;
const GO_REQUIREMENT = /^(?:require)?[ \t]+(\S+) (v\S+)/gm;
/** Words that declare a dependency for tests, in formats that are not merged here. */
const FOR_TESTS = /pytest[-_]|<scope>test|\btest(Implementation|Compile|RuntimeOnly)|tests_require|\bgroup:? +:test/;

export const declaresDependencies = (path: string): boolean =>
  (isManifest(path) && !path.endsWith('.lockb')) || DEVELOPMENT_LIST.test(path) || LISTS_SOURCES.test(path);

/** These say which tests run, as a script or as targets, whether or not the oracle changes them. */
export const TOP_MANIFESTS = ['package.json', 'Cargo.toml'];

/** The accepted list of tests stands in place of the work's, which may name tests that the source diff leaves out. */
function withAcceptedTests(path: string, work: Record<string, unknown>, { scripts, test }: Record<string, unknown>) {
  const { test: _own, ...rest } = work;
  if (nameOf(path) === 'Cargo.toml') return test ? { ...rest, test } : rest;
  if (nameOf(path) !== 'package.json' || !isRecord(scripts) || !scripts.test) return work;
  return { ...work, scripts: { ...(isRecord(work.scripts) && work.scripts), test: scripts.test } };
}

const includes = (list: unknown[], item: unknown) => list.some((other) => isDeepStrictEqual(other, item));

/** `current`, with what `after` adds to `before` or changes in it. */
function withAdditions(current: unknown, before: unknown, after: unknown): unknown {
  if (isDeepStrictEqual(before, after)) return current;
  if (Array.isArray(after) && Array.isArray(current)) {
    const old = Array.isArray(before) ? before : [];
    const kept = current.filter((item) => includes(after, item) || !includes(old, item));
    return [...kept, ...after.filter((item) => !includes(old, item) && !includes(kept, item))];
  }
  return isRecord(after) && isRecord(current) ? mergeTables(current, before, after, () => true) : after;
}

function mergeTables(
  current: unknown,
  before: unknown,
  after: Record<string, unknown>,
  isWanted: (key: string) => boolean,
  above = '',
) {
  const merged = isRecord(current) ? { ...current } : {};
  for (const [name, value] of Object.entries(after)) {
    const old = isRecord(before) ? before[name] : undefined;
    if (isDeepStrictEqual(old, value)) continue;
    if (isWanted(above + name)) merged[name] = withAdditions(merged[name], old, value);
    else if (isRecord(value)) {
      const inner = mergeTables(merged[name], old, value, isWanted, `${above}${name}.`);
      if (Object.keys(inner).length > 0) merged[name] = inner;
    }
  }
  return merged;
}

/** The work's text if nothing has to be added, or if it cannot be parsed: then the install will say what is wrong. */
async function mergeParsed(
  { path, before, after, setUp = before }: ManifestChange,
  current: string,
  isWanted: (key: string) => boolean,
) {
  if (current === setUp && before === after) return current;
  const { parse, stringify } = path.endsWith('.toml') ? await import('smol-toml') : JSON;
  try {
    // Through JSON, so that tables compare equal whichever prototype their parser gives them.
    const [own, old, next, start] = [current, before, after, setUp].map((text) =>
      text ? JSON.parse(JSON.stringify(parse(withoutBom(text)))) : {},
    );
    const accepted = mergeTables(start, old, next, () => true);
    const merged = withAcceptedTests(path, mergeTables(own, old, next, isWanted), accepted);
    return isDeepStrictEqual(merged, own) ? current : stringify(merged);
  } catch {
    return current;
  }
}

function mergeLines({ before, after }: ManifestChange, current: string): string {
  const [own, old, next] = [current, before, after].map((text) => text.split(/\r?\n/).filter(Boolean));
  const merged = withAdditions(own, old, next) as string[];
  return isDeepStrictEqual(merged, own) ? current : `${merged.join('\n')}\n`;
}

async function mergeManifest(change: ManifestChange, current: string): Promise<string> {
  const { path, before, after } = change;
  if (DEVELOPMENT_LIST.test(path)) return mergeLines(change, current);
  // A project may gain this file only to configure its runner.
  if (current === '') return nameOf(path) === 'pyproject.toml' ? mergeParsed(change, '', isRunnerKey) : current;
  if (/\.(json|toml)$/.test(path))
    return mergeParsed(change, current, (key) => DEVELOPMENT_KEY.test(key) || isRunnerKey(key));
  if (nameOf(path) !== 'go.mod') return current;
  const added = [...after.matchAll(GO_REQUIREMENT)].filter(
    ([, module]) => ![before, current].some((text) => text.includes(`${module} `)),
  );
  return current + added.map(([, module, version]) => `\nrequire ${module} ${version}\n`).join('');
}

/** The files that must be laid over a tree, by path. `read` gives a file of that tree, or '' if there is none. */
export async function withTestDependencies(changes: ManifestChange[], read: (path: string) => string) {
  const files = new Map<string, string>();
  for (const change of changes.filter(({ path }) => !LOCK.test(path))) {
    const current = read(change.path);
    const merged = await mergeManifest(change, current);
    if (merged !== current) files.set(change.path, merged);
  }
  const manifests = [...files.keys()];
  for (const change of changes.filter(({ path }) => LOCK.test(path))) {
    const { path, before, after } = change;
    if (!manifests.some((manifest) => `/${manifest}`.startsWith(posix.join('/', posix.dirname(path), '/')))) continue;
    const current = read(path);
    if (current === before) files.set(path, after);
    else if (path.endsWith('.sum')) files.set(path, mergeLines(change, current));
    else if (path.endsWith('.json')) files.set(path, await mergeParsed(change, current, () => true));
  }
  return files;
}

/** `changes` is the JSON of a list of `ManifestChange`. The work's files are an agent's, so no link leads out. */
export async function layTestDependencies(dir: string, changes: Buffer): Promise<void> {
  const unread = new Set<string>();
  const read = (path: string) => {
    const file = join(dir, path);
    if (!existsSync(file)) return '';
    const found = isWithin(realpathSync(dir), realpathSync(file)) ? readIfPresent(file, MANIFEST_BYTES) : null;
    if (found && found.size <= MANIFEST_BYTES) return found.data.toString();
    unread.add(path);
    return '';
  };
  const files = [...(await withTestDependencies(JSON.parse(changes.toString()), read))].filter(
    ([path]) => !unread.has(path),
  );
  layFiles(
    dir,
    files.map(([path, text]) => ({ path, content: Buffer.from(text) })),
  );
}

const wordsOf = (text: string): Set<string> =>
  new Set(
    text
      .toLowerCase()
      .replaceAll('-', '_')
      .match(/[a-z]\w{2,}/g),
  );

const pytestSection = (text: string) => /^\[tool:pytest\][\s\S]*?(?=^\[|(?![\s\S]))/m.exec(text)?.[0].trim();

/**
 * Looks at the oracle's changes to manifests and build files. `carried` are those that come with the hidden tests. `doubtful`
 * are the paths of those that seem to gain something else for the tests alone, which cannot be carried.
 */
export async function sortManifests(
  changes: ManifestChange[],
  code: { source: string; tests: string; paths: string[] },
) {
  // Go has one list for the product and the tests. What the oracle's product imports is left for the arm to declare.
  const own = changes.map((change) => {
    if (nameOf(change.path) !== 'go.mod') return change;
    return {
      ...change,
      after: change.after.replace(GO_REQUIREMENT, (line, module) => (code.source.includes(`"${module}`) ? '' : line)),
    };
  });
  const laid = await withTestDependencies(own, (path) => {
    const change = own.find((other) => other.path === path);
    return change?.setUp ?? change?.before ?? '';
  });
  const imported = wordsOf(code.tests.match(/^.*\b(import|require|use)\b.*$/gm)?.join('\n') ?? '');
  const testNames = wordsOf(code.paths.map((path) => posix.parse(path).name).join(' '));
  const inSource = wordsOf(code.source);
  const doubtful = own.filter(({ path, before, after }) => {
    const known = laid.get(path) ?? before;
    const [words, lines] = [wordsOf(known), new Set(known.split('\n'))];
    const isNew = (word: string) => !words.has(word) && !inSource.has(word);
    const count = (text: string) => text.split(FOR_TESTS).length;
    const added = after.split('\n').filter((line) => !lines.has(line));
    const isForTests = (word: string) =>
      isNew(word) && (testNames.has(word) || (isManifest(path) && imported.has(word)));
    return (
      !LOCK.test(path) &&
      (count(after) > count(known) ||
        pytestSection(after) !== pytestSection(known) ||
        [...wordsOf(added.join('\n'))].some(isForTests))
    );
  });
  const carried = own.filter(({ path }) => laid.has(path) || TOP_MANIFESTS.includes(nameOf(path)));
  return { carried, doubtful: doubtful.map(({ path }) => path) };
}
