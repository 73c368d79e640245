import { type CodeFile, newNodes, type ParsedFile } from '../change.js';
import { type Declaration, declarationsOf } from '../declarations.js';
import { fragmentsOf, isCall, isComment, isImport, isName, isString, ofType } from '../nodes.js';
import type { Node } from '../parser.js';
import { type Detail, disguise, statesName, wholeWord } from './detail.js';
import { isModuleName } from './paths.js';
import { isMemberUse, type TestWords } from './tests.js';

/** Names that the language gives a meaning. */
const RESERVED = /^__\w+__$|^(?:constructor|prototype|length|default|exports|main|init|new|self|cls)$/;

/** A method whose name the interface that it implements has chosen. */
function isInherited({ nameNode }: Declaration): boolean {
  const method = nameNode.parent;
  const overrides = method?.children.some(({ type, text }) => type === 'modifiers' && text.includes('@Override'));
  return overrides || method?.parent?.parent?.child('trait') !== undefined;
}

const isParameter = ofType('parameters default_parameter typed_parameter typed_default_parameter');

/** A key, a field or a keyword parameter. JavaScript and Python need no declaration for one. */
function isUndeclaredMember({ source }: CodeFile, node: Node): boolean {
  if (source.language !== 'javascript' && source.language !== 'python') return false;
  if (node.closest(isImport)) return false;
  if (isParameter(node.parent)) return node.field !== 'value';
  // A method that is only called, such as `startsWith`, belongs to something else.
  const isCalled = node.parent?.field === 'function' && isCall(node.parent.parent);
  return isMemberUse(node) && !isCalled && node.parent?.type !== 'keyword_argument';
}

/** The `b` in `export { a as b }`, `import a as b`, `use a as b` or `module.exports = { b }`. */
function isAlias({ field, parent, type }: Node): boolean {
  if (field === 'alias') return /export|use_as|aliased_import/.test(parent?.type ?? '');
  const object = type === 'shorthand_property_identifier' ? parent : field === 'key' ? parent?.parent : null;
  return object?.parent?.child('left')?.text === 'module.exports';
}

interface Introduced {
  file: CodeFile;
  node: Node;
  isMember: boolean;
}

function introducedIn(file: CodeFile): Introduced[] {
  const added = new Set(newNodes(file).filter(isName));
  const declarations = declarationsOf(file.source);
  const declared = new Set(declarations.map(({ nameNode }) => nameNode));
  const open = declarations.filter((own) => added.has(own.nameNode) && !own.isPrivate && !isInherited(own));
  const others = [...added].filter((node) => !declared.has(node) && (isAlias(node) || isUndeclaredMember(file, node)));
  return [
    ...open.map(({ nameNode, isMember }) => ({ file, node: nameNode, isMember })),
    ...others.map((node) => ({ file, node, isMember: !isAlias(node) })),
  ];
}

/** The `text.` or `crate::` in front of a name. */
const qualifierOf = ({ source }: CodeFile, { start }: Node): string | undefined =>
  /[\w$]*(?:(?<!\.)\.|::)$/.exec(source.text.slice(Math.max(0, start - 100), start))?.[0];

/**
 * Renames every use of a name. A function named `trim` leaves `text.trim()` alone. `isDoubtful` says that a use was
 * renamed which may be another module's.
 */
function rename(files: CodeFile[], name: string, isMember: boolean) {
  const text = disguise(name);
  const edits: Detail['edits'] = [];
  let isDoubtful = isMember;
  for (const file of files) {
    const { path, source } = file;
    const imported = new Set(source.nodes.filter(isImport).flatMap((node) => node.text.match(/[\w$]+/g) ?? []));
    const add = (start: number) => edits.push({ path, start, end: start + name.length, text });
    for (const node of source.nodes) {
      if (isName(node) && node.text === name) {
        const qualifier = isMember || node.closest(isImport) ? undefined : qualifierOf(file, node);
        const isOwn = qualifier === undefined || /^(?:exports\.|(?:crate|self|super)::)$/.test(qualifier);
        const isModule = !isOwn && (qualifier.endsWith('::') || imported.has(qualifier.slice(0, -1)));
        if (isModuleName(file, node)) continue;
        if (isOwn || isModule) add(node.start);
        isDoubtful ||= isModule;
      } else if (isString(node) && !node.closest(isImport) && node.text.slice(1, -1) === name) {
        // `'limit' in options`, `getattr(self, 'limit')` or `__all__`.
        if (isMember || source.language === 'python') add(fragmentsOf(node)[0]?.start ?? node.start + 1);
      } else if (isComment(node) && source.language === 'rust') {
        // The examples in Rust's comments are compiled.
        for (const { index } of node.text.matchAll(wholeWord(name, 'g'))) add(node.start + index);
      }
    }
  }
  return { edits, isDoubtful };
}

/** The functions, types, members, keys and keyword parameters that a change introduces, and that tests could use. */
export function namesOf(change: ParsedFile[], files: CodeFile[], tests: TestWords): Detail[] {
  const known = new Set(
    change.flatMap(({ oldSource }) => oldSource?.nodes.filter(isName).map(({ text }) => text) ?? []),
  );
  const introduced = files
    .flatMap(introducedIn)
    .filter(({ node }) => !known.has(node.text) && !RESERVED.test(node.text));
  const parsed = change.filter((file): file is CodeFile => file.source !== null);
  return [...new Set(introduced.map(({ node }) => node.text))].flatMap((name): Detail[] => {
    const places = introduced.filter(({ node }) => node.text === name);
    const [{ file, node }] = places as [Introduced];
    const isFree = places.some(({ isMember }) => !isMember);
    const isInTests = (isFree ? tests.names : tests.members).has(name);
    // Without the tests' text there is no control run, and only a declared function or type is safe to rename.
    if (name.length < 2 || !(isInTests || (tests.isUnknown && isFree))) return [];
    const isMember = places.some((place) => place.isMember);
    const { edits, isDoubtful } = rename(parsed, name, isMember);
    return [
      {
        ...{ kind: 'name', text: name, file: file.path, line: file.lineAt(node.start) + 1, isInTests, edits },
        move: (path) =>
          path.replace(new RegExp(`(?<=^|/)${name.replaceAll('$', '\\$')}(?=\\.java$)`), () => disguise(name)),
        ...(isDoubtful && {
          changeTest: (text: string) => text.replace(wholeWord(name, 'g'), () => disguise(name)),
        }),
        isInPrompt: (prompt) => statesName(prompt, name),
        isInBase: (content) => content.includes(name) && wholeWord(name).test(content),
      },
    ];
  });
}
