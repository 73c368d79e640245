import { posix } from 'node:path';
import { escapePattern } from '../base/redactor.js';
import type { TestCase } from './types.js';

/*
 * What the text of test files says about the names of their tests. A title such as `parses ${name}` is computed, so
 * it may follow a list in the solution. Reading is by pattern: a title that is not recognised counts as fixed.
 */

export interface TestSource {
  path: string;
  text: string;
  /** The check is handed this file as one of the cell's hidden tests. */
  given: boolean;
}

/** The titles that one file declares. Computed ones are patterns. */
interface Titles {
  fixed: string[];
  tests: string[];
  suites: string[];
}

const ANY = '.*';
const WITHIN_A_PART = '(?:(?! > ).)*';
const QUOTED = /'(?:[^'\\\n]|\\.){0,300}'|"(?:[^"\\\n]|\\.){0,300}"|`(?:[^`\\\n]|\\.){0,300}`/g;
const FIRST_ARGUMENT = `((?:${QUOTED.source}|\\((?:${QUOTED.source}|[^()'"\`\\n]){0,300}\\)|[^,()'"\`\\n]){1,200}),`;
const TITLED_CALL = new RegExp(
  `\\b(it|test|specify|Run|dynamicTest|describe|suite|context)(?:\\.(?!each\\b)\\w+)*\\(\\s*${FIRST_ARGUMENT}`,
  'g',
);
/** The title after a table, as in `test.each(table)('adds %i', …)`. */
const TITLE_AFTER_TABLE = new RegExp(`[)\`]\\(\\s*(${QUOTED.source})\\s*,`, 'g');
const FUNCTION = /\b(?:def|func|fn|fun|void) +([\w$]+) *\(/g;
/** The start of a name that Python code gives to a generated test, as in `f"test_{unit}"`. */
const GENERATED_NAME = /["'](test_\w*)(?:\{|%[sd]|["']\s*\+)/g;
const PLACEHOLDER = /\$\{[^}]*\}|%[-+#\d.]*[a-zA-Z#$]|\$[\w.#]+/;

const unquoted = (text: string) => text.slice(1, -1).replace(/\\(.)/g, '$1');
/** Go writes the spaces of a subtest's name as underscores. */
const spaceless = (text: string) => text.trim().replaceAll(' ', '_');

/** The pattern of the titles that an expression can give. */
function patternOf(expression: string, isFormat: boolean): string {
  const holes = isFormat || /\b(?:Sprintf|format)\(/.test(expression) ? PLACEHOLDER : /\$\{[^}]*\}/;
  // Strings inside a call are its arguments, not parts of the title. A format is the exception.
  const outer = expression.replace(/\b(?:Sprintf|format)\(("(?:[^"\\]|\\.)*").*\)/, '$1');
  const parts = outer.split(new RegExp(`(${QUOTED.source}|\\((?:${QUOTED.source}|[^()'"\`])*\\))`));
  const pieces = parts.map((part) => {
    if (/^['"`]/.test(part)) return unquoted(part).split(holes).map(escapePattern).join('\0');
    return /[^\s+]/.test(part) ? '\0' : '';
  });
  return pieces.join('').trim().replace(/ /g, '[ _]').replace(/\0+/g, ANY);
}

function titlesIn(text: string): Titles {
  const titles: Titles = { fixed: [...text.matchAll(FUNCTION)].map(([, name = '']) => name), tests: [], suites: [] };
  const add = (expression: string, isFormat: boolean, lists: string[][]) => {
    const pattern = patternOf(expression, isFormat);
    if (!pattern.includes(ANY)) titles.fixed.push(unquoted(expression.trim()));
    // Many wildcards in one pattern would make matching slow.
    else if (pattern.split(ANY).length <= 5) for (const list of lists) list.push(pattern);
  };
  for (const [, call = '', expression = ''] of text.matchAll(TITLED_CALL)) {
    add(expression, false, [['describe', 'suite', 'context'].includes(call) ? titles.suites : titles.tests]);
  }
  for (const [, title = ''] of text.matchAll(TITLE_AFTER_TABLE)) add(title, true, [titles.tests, titles.suites]);
  for (const [, start] of text.matchAll(GENERATED_NAME)) titles.tests.push(`${start}${ANY}`);
  return titles;
}

const titlesByFile = new WeakMap<TestSource, Titles>();
function titlesOf(source: TestSource): Titles {
  const titles = titlesByFile.get(source) ?? titlesIn(source.text);
  titlesByFile.set(source, titles);
  return titles;
}

/** The titles that a report's ids may hold. Some runners join those of a test and its suites with spaces. */
function namesIn(tests: { id: string }[]): Set<string> {
  const endings = (title: string) => title.split(' ').map((_, at, all) => all.slice(at).join('_'));
  return new Set(tests.flatMap(({ id }) => id.split(/ > |\[|\(\)|_\d+_/).flatMap(endings)));
}

const DECLARED_TEST = new RegExp(
  `^[ \\t]*(?:(?:it|test|specify)\\(\\s*(${QUOTED.source})\\s*,|def (test\\w*)\\()`,
  'gm',
);

export const declaresTests = ({ text }: TestSource): boolean => text.search(DECLARED_TEST) >= 0;

/** The first test that follows `last` in its file, if the report has none of those that do. */
export function unreachedAfter(last: TestCase, sources: TestSource[], tests: TestCase[]): string | undefined {
  const own = namesIn([last]);
  const [titles, ...others] = sources
    .map(({ text }) => [...text.replace(/^\s*\/\*[\s\S]*?\*\//gm, '').matchAll(DECLARED_TEST)])
    .map((found) =>
      found.map(([, quoted = '', name]) => name ?? unquoted(quoted)).filter((title) => !title.includes('${')),
    )
    .filter((found) => found.some((title) => own.has(spaceless(title))));
  if (!titles || others.length > 0) return undefined;
  const later = titles.slice(titles.findLastIndex((title) => own.has(spaceless(title))) + 1);
  return later.some((title) => tests.some(({ id }) => id.includes(title.trim()))) ? undefined : later[0];
}

/** The files that declare tests of which the report shows no trace. */
export function filesNotRun(sources: TestSource[], tests: { id: string }[]): TestSource[] {
  const words = new Set(tests.flatMap(({ id }) => id.split(/[\s/.:()>]+/)));
  const paths = new Set(tests.flatMap(({ id }) => id.match(/[^\s()]+\.\w+/g) ?? []));
  const names = namesIn(tests);
  return sources.filter((source) => {
    const { name, ext } = posix.parse(source.path);
    if (paths.has(source.path) || (/^\.(?:py|java|kt|scala|groovy|rs)$/.test(ext) && words.has(name))) return false;
    const { fixed, tests: computed } = titlesOf(source);
    const declared = /^\.(?:py|go)$/.test(ext) ? fixed.filter((title) => /^test/i.test(title)) : fixed;
    if (declared.length === 0) return computed.length > 0 && !source.given && !tests.some(matchesOneOf(computed));
    return declared.filter((title) => names.has(spaceless(title))).length < declared.length / 3;
  });
}

function matchesOneOf(patterns: string[]): (test: { id: string }) => boolean {
  const any = new RegExp(`(?:^| > )(?:${patterns.join('|')})(?: > |$)`);
  return ({ id }) => any.test(id);
}

/** Returns a function that gives the pattern of a test's id, if a part of that id is computed, and else null. */
export function computedIds(sources: TestSource[], tests: TestCase[]): (test: TestCase) => string | null {
  const idle = new Set(filesNotRun(sources, tests));
  const run = sources.filter((source) => !idle.has(source));
  const titles = run.map(titlesOf);
  const compiled = (kind: 'tests' | 'suites') =>
    [...new Set(titles.flatMap((own) => own[kind]))]
      .sort((a, b) => b.length - a.length)
      .map((pattern) => ({ pattern, whole: new RegExp(`^${pattern}$`) }));
  const [ofTests, ofSuites] = [compiled('tests'), compiled('suites')];
  const declared = new Set(titles.flatMap(({ fixed }) => fixed.map(spaceless)));
  // A name that the tests spell out, as in a table of cases, does not come from the solution.
  const spelt = new Set(run.flatMap(({ text }) => text.match(QUOTED) ?? []).map((text) => spaceless(unquoted(text))));
  // A test may hold tests. Its title has to be more than a variable, or it would match files and packages too.
  const ofParents = [...ofTests.filter(({ pattern }) => pattern !== ANY), ...ofSuites];

  function partOf(title: string, candidates: typeof ofTests): string {
    if (declared.has(spaceless(title)) || spelt.has(spaceless(title)) || /\.[cm]?[jt]sx?$/.test(title)) {
      return escapePattern(title);
    }
    const found = candidates.find(({ whole }) => whole.test(title))?.pattern;
    if (found && found !== ANY) return found;
    // Python's parameterized and ddt add a position and the case's words to the name of a function.
    const stem = /^(test\w*?)_\d+(?:_|$)/.exec(title)?.[1];
    if (stem && declared.has(stem)) return `${stem}_\\d${ANY}`;
    // The titles of suites may stand before it, joined with spaces.
    const end = [...title.matchAll(/ /g)].findLast(({ index }) =>
      declared.has(spaceless(title.slice(0, index))),
    )?.index;
    if (end) return `${escapePattern(title.slice(0, end))} ${partOf(title.slice(end + 1), candidates)}`;
    return found ?? escapePattern(title);
  }

  return ({ id, name }) => {
    const plain = id.replace(/ #\d+$/, '');
    const parts = plain.split(' > ');
    // A point of tape's ends with its position, and its title comes before that.
    const titleAt = parts.length - (/^\d+$/.test(parts.at(-1) ?? '') && parts.at(-1) !== name ? 2 : 1);
    const pattern = parts
      .map((part, at) => (at > titleAt ? escapePattern(part) : partOf(part, at === titleAt ? ofTests : ofParents)))
      .join(' > ');
    return pattern === escapePattern(plain) ? null : `${pattern.replaceAll(ANY, WITHIN_A_PART)}(?: #\\d+)?`;
  };
}
