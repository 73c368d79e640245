import { posix } from 'node:path';
import { escapePattern } from '../../base/redactor.js';
import type { CodeFile, ParsedFile } from '../change.js';
import { declarationsOf } from '../declarations.js';
import { isImport, isName, isString } from '../nodes.js';
import type { Node } from '../parser.js';
import { type Detail, disguise, statesName, wholeWord } from './detail.js';
import type { TestWords } from './tests.js';

/** Whether a name can only be a module's: the first `a` in `from a import a`, `mod a;` or `a::b`. */
export function isModuleName({ source }: CodeFile, node: Node): boolean {
  if (node.closest(({ field }) => field === 'module_name') || node.parent?.type === 'mod_item') return true;
  return (
    source.language === 'rust' && /^[a-z]/.test(node.text) && /^::(?!<)/.test(source.text.slice(node.end, node.end + 3))
  );
}

/** The path by which other code finds a new file. Go and Java, and an `index.js`, are found by their folder. */
function moduleOf(path: string): string {
  return /\.(?:go|java)$|\/(?:index|__init__|mod)\.\w+$/.test(path) ? posix.dirname(path) : path;
}

/** Renames a module where a file imports it, uses it, or names it in a path. */
function referencesIn(file: ParsedFile, stem: string, base: string): Detail['edits'] {
  const { path, source, after } = file;
  const at = (start: number) => ({ path, start, end: start + stem.length, text: disguise(stem) });
  const inPath = new RegExp(
    `(?<=/)${escapePattern(stem)}(?=[/."'\`])|(?<![\\w.-])${escapePattern(base)}(?![\\w-])`,
    'g',
  );
  const within = (text: string, start: number) =>
    [...text.matchAll(inPath)]
      .filter(({ index }) => base !== stem || text[index - 1] === '/')
      .map(({ index }) => at(start + index));
  if (!source) return within(after ?? '', 0);
  const strings = source.nodes.filter(isString).flatMap(({ text, start }) => within(text, start));
  if (source.language === 'javascript' || source.language === 'go') return strings;
  const names = source.nodes.filter((node) => isName(node) && node.text === stem);
  const isModule = (node: Node) => isModuleName(file as CodeFile, node);
  // In `from . import slug` the name is the module. In `from .slug import slug` the second one is not.
  const bound = names.filter((node) =>
    node
      .closest(isImport)
      ?.all()
      .every((own) => own.text !== stem || !isModule(own)),
  );
  const isUsed = (node: Node) => bound.length > 0 && source.language === 'python' && source.text[node.end] === '.';
  return [
    ...strings,
    ...names.filter((node) => isModule(node) || bound.includes(node) || isUsed(node)).map(({ start }) => at(start)),
  ];
}

/** So many files beside a new one show how the project names its files. */
const FILES_OF_A_CONVENTION = 5;
const KIND = '(?:module|package|file|crate|folder|directory)';

/** The new files, and the new folders of packages, that tests could import or read. */
export function pathsOf(change: ParsedFile[], tests: TestWords, basePaths: string[]): Detail[] {
  const created = change.filter(({ before, after }) => before === null && after !== null);
  const modules = [...new Set(created.map(({ path }) => moduleOf(path)))];
  const isNew = (module: string) => module !== '.' && !basePaths.some((path) => path.startsWith(`${module}/`));
  return modules.filter(isNew).flatMap((module): Detail[] => {
    const members = created.filter(({ path }) => moduleOf(path) === module);
    const [first] = members as [ParsedFile];
    const [folder, base] = [posix.dirname(module), posix.basename(module)];
    const stem = /^\.?[^.]+/.exec(base)?.[0] ?? base;
    const [word, parent] = [escapePattern(stem), escapePattern(posix.basename(folder))];
    const asPath = new RegExp(
      `(?<![\\w-])(?:${parent}(?:[/.]|::)${word}|${base === stem ? `${word}/` : escapePattern(base)})(?![\\w-])`,
    );
    const imported = new RegExp(first.source?.language === 'javascript' ? `/${word}[/."'\`]` : wholeWord(stem));
    const isInTests =
      (first.source !== null && tests.imports.some((line) => imported.test(line))) ||
      tests.texts.some((text) => asPath.test(text)) ||
      (first.source?.language === 'go' && tests.paths.some((path) => posix.dirname(path) === module));
    if (!isInTests && !(tests.isUnknown && first.source)) return [];

    const named = new RegExp(
      `\\w(?:[/.]|::)${word}\\b|${KIND} (?:named |called )?\\W?${word}\\b|\\b${word}\\W? ${KIND}`,
      'i',
    );
    const isNamedAfterContent =
      basePaths.filter((path) => posix.dirname(path) === folder).length >= FILES_OF_A_CONVENTION &&
      members.some(({ source }) => source && declarationsOf(source).some(({ name }) => statesName(stem, name)));
    const moved = posix.join(folder, disguise(stem) + base.slice(stem.length));
    return [
      {
        ...{
          kind: 'path',
          text: members.length === 1 ? first.path : `${module}/`,
          file: first.path,
          line: 1,
          isInTests,
        },
        edits: change.flatMap((file) => referencesIn(file, stem, base)),
        move: (path) => (path === module || path.startsWith(`${module}/`) ? moved + path.slice(module.length) : path),
        isInPrompt: (prompt) =>
          prompt.includes(module.includes('/') ? module : first.path) ||
          asPath.test(prompt) ||
          named.test(prompt) ||
          (isNamedAfterContent && statesName(prompt, stem)),
        isInBase: (content) => asPath.test(content),
      },
    ];
  });
}
