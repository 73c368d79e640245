import { diffLines } from 'diff';
import { classifyTestFile } from '../../git/protect.js';
import type { EditedFile } from './change.js';
import type { History } from './history.js';
import type { Candidate, ChangedPath } from './types.js';

/* Rust keeps most of its tests in the file that they test, in a module marked `#[cfg(test)]`. */

/** Comments, strings and characters, whose braces do not count. */
const LITERAL = /\/\/.*|\/\*[\s\S]*?\*\/|\b[bc]?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\\n])'/gu;
const TEST_MODULE = /^#\[cfg\((?:test|all\(test,.*\))\)\]\s*(?:#\[.*\]\s*)*(?:pub(?:\(\w+\))? )?mod \w+\s*[{;]/gm;
const MOST_FILES = 50;

const mayHoldTests = (path: string): boolean => path.endsWith('.rs') && classifyTestFile(path) === null;

/** A source file's test modules, and the rest of it. A file named `tests.rs` is such a module as a whole. */
export function splitInlineTests(path: string, text: string): { code: string; tests: string } {
  if (path.endsWith('/tests.rs')) return { code: '', tests: text };
  const bare = text.replace(LITERAL, (literal) => literal.replace(/[^\n]/g, ' '));
  const parts = { code: '', tests: '' };
  let end = 0;
  for (const { 0: opening, index } of bare.matchAll(TEST_MODULE)) {
    if (index < end) continue;
    parts.code += `${text.slice(end, index).trimEnd()}\n`;
    end = index + opening.length;
    for (let depth = opening.endsWith('{') ? 1 : 0; depth > 0 && end < bare.length; end++)
      depth += Number(bare[end] === '{') - Number(bare[end] === '}');
    parts.tests += `${text.slice(index, end)}\n`;
  }
  return { ...parts, code: `${(parts.code + text.slice(end)).trimEnd()}\n` };
}

/** A changed file as two: the change of its code, and that of its tests. Either is null if that part is the same. */
export function splitChange(path: string, before: string, after: string) {
  const [was, is] = [splitInlineTests(path, before), splitInlineTests(path, after)];
  const edit = (part: 'code' | 'tests'): Pick<EditedFile, 'before' | 'after' | 'added' | 'removed'> | null => {
    if (was[part] === is[part]) return null;
    const hunks = diffLines(was[part], is[part]);
    const lines = (kind: 'added' | 'removed') =>
      hunks.flatMap((hunk) => (hunk[kind] ? hunk.value.replace(/\n$/, '').split('\n') : []));
    return { before: was[part], after: is[part], added: lines('added'), removed: lines('removed') };
  };
  return was.tests === is.tests ? null : { code: edit('code'), tests: edit('tests') };
}

/** Marks the changed files whose test modules changed, and takes those modules' lines out of the size. */
export async function markInlineTests(
  history: History,
  { base, oracle, changed }: Pick<Candidate, 'base' | 'oracle' | 'changed'>,
): Promise<ChangedPath[]> {
  const paths = changed.map(({ path }) => path).filter(mayHoldTests);
  if (paths.length === 0 || paths.length > MOST_FILES || changed.some(({ isMissing }) => isMissing)) return changed;
  const [before, after] = await Promise.all([history.tree(base), history.tree(oracle)]);
  const marked: ChangedPath[] = [];
  for (const file of changed) {
    const split = paths.includes(file.path)
      ? splitChange(file.path, await before.read(file.path), await after.read(file.path))
      : null;
    const lines = split?.code ? split.code.added.length + split.code.removed.length : 0;
    marked.push(split ? { path: file.path, lines, inlineTests: split.code ? 'also' : 'only' } : file);
  }
  return marked;
}
