import { escapePattern } from '../../base/redactor.js';
import { type CodeFile, newNodes, type ParsedFile } from '../change.js';
import {
  type Fragment,
  fragmentsOf,
  isBareString,
  isFunction,
  isImport,
  isInError,
  isString,
  isType,
  ofType,
} from '../nodes.js';
import type { Node } from '../parser.js';
import { type Detail, disguise, statesName } from './detail.js';
import type { TestWords } from './tests.js';

/** In a script without spaces, each character counts as a word. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}`;
const LETTER = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}_])`;
const WORD = new RegExp(`[${UNSPACED}]|${LETTER}+`, 'gu');
const wordsOf = (text: string): string[] => text.toLowerCase().match(WORD) ?? [];

/** Finds these words in a row, whatever their case and the punctuation between them. */
function phraseOf(words: string[], flags = ''): RegExp {
  const [before, after] = [words[0], words.at(-1)].map((word) => new RegExp(LETTER, 'u').test(word ?? ''));
  const body = words.map(escapePattern).join(String.raw`[^\p{L}\p{N}]*`);
  return new RegExp(
    `${before ? String.raw`(?:(?<!${LETTER})|(?<=\\[a-z]))` : ''}${body}${after ? `(?!${LETTER})` : ''}`,
    `iu${flags}`,
  );
}

/** Where the words of a test's text lie over those of the oracle's and agree, as ranges of the oracle's words. */
function overlaps(ours: string[], theirs: string[]): [from: number, to: number][] {
  const found: [number, number][] = [];
  for (let shift = 1 - theirs.length; shift < ours.length; shift++) {
    const [from, to] = [Math.max(0, shift), Math.min(ours.length, shift + theirs.length)];
    let at = from;
    while (at < to && ours[at] === theirs[at - shift]) at++;
    if (at === to) found.push([from, to]);
  }
  return found;
}

/** Words that a calendar, a format or a protocol has fixed. A task that names those need not spell them out. */
const STANDARD = new Set(
  `true false null none yes nan inf infinity undefined amp quot apos nbsp http https get post put patch delete head options
  utf ascii base64 hex string number boolean object function symbol bigint january february march april may june july
  august september october november december jan feb mar apr jun jul aug sep oct nov dec monday tuesday wednesday thursday
  friday saturday sunday mon tue wed thu fri sat sun kib mib gib tib one two three four five six seven eight nine ten`.split(
    /\s+/,
  ),
);

const isTable = ofType('array list tuple set dictionary object literal_value array_expression array_initializer');
/** So many single words in one list are taken for the data of some standard, such as its units or keywords. */
const WORDS_OF_A_TABLE = 6;

interface Literal {
  file: CodeFile;
  node: Node;
  fragment: Fragment;
}

/** The parts of a literal that a test may be comparing. */
function sharedParts({ node, fragment }: Literal, theirs: string[][], tests: TestWords): string[] {
  const spans = [...fragment.text.matchAll(WORD)];
  const ours = wordsOf(fragment.text);
  const cut = (from: number, to: number) => {
    const last = spans[to - 1];
    return fragment.text.slice(spans[from]?.index, (last?.index ?? 0) + (last?.[0].length ?? 0));
  };
  const whole = cut(0, ours.length);
  const isMessage = isInError(node);
  if (!/\p{L}{3}/u.test(whole)) return [];
  if (tests.isUnknown) return isMessage && ours.length > 1 ? [whole] : [];
  const ranges = theirs
    .filter((words) => words.some((word) => ours.includes(word)))
    .flatMap((words) =>
      overlaps(ours, words).filter(([from, to]) => {
        if (!isProse(whole)) return to - from === ours.length;
        return to - from > 1 || (isMessage && words.length === 1 && cut(from, to).length > 3);
      }),
    );
  const isInside =
    ([from, to]: number[]) =>
    (other: number[]) =>
      (other[0] as number) <= (from as number) &&
      (other[1] as number) >= (to as number) &&
      `${other}` !== `${from},${to}`;
  const holder = node.closest((outer) => isTable(outer) || isFunction(outer));
  const isInTable = isTable(holder) && (holder?.all().filter(isString).length ?? 0) >= WORDS_OF_A_TABLE;
  if (!isProse(whole) && (isInTable || STANDARD.has(ours.filter((word) => /\D/.test(word)).join(' ')))) return [];
  return ranges.filter((range) => !ranges.some(isInside(range))).map(([from, to]) => cut(from, to));
}

const isProse = (text: string) => new RegExp(String.raw`[\s${UNSPACED}]`, 'u').test(text);

/** A phrase gets another word after its first, so that a test of a single word in it still passes. */
function changed(found: string): string {
  const [, second] = found.matchAll(WORD);
  return isProse(found) && second ? `${found.slice(0, second.index)}X ${found.slice(second.index)}` : disguise(found);
}

/** The whole literal with `…` for what is filled in, and then a test's example of it. */
function wordingOf({ node, fragment }: Literal, part: string, tests: TestWords): string[] {
  const fragments = fragmentsOf(node);
  const inner = /^\w*#*("""|'''|["'`])([\s\S]*)\1#*$/.exec(node.text)?.[2] ?? fragment.text;
  if (wordsOf(part).length < wordsOf(fragment.text).length || inner.includes('\n')) return [part];
  const [opens, closes] = [inner.startsWith(fragments[0]?.text ?? ''), inner.endsWith(fragments.at(-1)?.text ?? '')];
  const shape = `${opens ? '' : '…'}${fragments.map(({ text }) => text).join('…')}${closes ? '' : '…'}`;
  const example = tests.texts.find((text) => shape !== inner && fragments.every((own) => text.includes(own.text)));
  return [shape.trim(), ...(example && example.length < 200 ? [example.trim()] : [])];
}

/** The messages and other strings that a change introduces, as far as the tests repeat them. */
export function textsOf(change: ParsedFile[], files: CodeFile[], tests: TestWords): Detail[] {
  const isText = (node: Node) => isString(node) && !isBareString(node) && !node.closest(isImport);
  const literalsOf = (file: CodeFile, nodes: Node[]) =>
    nodes.flatMap((node) => fragmentsOf(node).map((fragment) => ({ file, node, fragment })));
  const everywhere = files.flatMap((file) =>
    literalsOf(
      file,
      file.source.nodes.filter((node) => isText(node) || node.type === 'regex'),
    ),
  );
  const theirs = tests.texts.map(wordsOf);
  const details = new Map<string, Detail>();
  const old = change.flatMap(({ oldSource }) => oldSource?.nodes.filter(isString).map(({ text }) => text) ?? []);
  for (const literal of files.flatMap((file) => literalsOf(file, newNodes(file).filter(isText)))) {
    for (const text of literal.node.closest(isType) ? [] : sharedParts(literal, theirs, tests)) {
      const words = wordsOf(text);
      const [phrase, everyPhrase] = [phraseOf(words), phraseOf(words, 'g')];
      if (details.has(words.join(' ')) || old.some((own) => phrase.test(own))) continue;
      const edits = everywhere.flatMap(({ file: { path }, fragment }) =>
        [...fragment.text.matchAll(everyPhrase)].map(({ 0: found, index }) => {
          const start = fragment.start + index;
          return { path, start, end: start + found.length, text: changed(found) };
        }),
      );
      // Where the tests are unknown, so is the part of the message that they compare.
      const stated = tests.isUnknown ? words.slice(2).map((_, at) => phraseOf(words.slice(at, at + 3))) : [];
      details.set(words.join(' '), {
        ...{ kind: 'text', text, file: literal.file.path, line: literal.file.lineAt(literal.fragment.start) + 1 },
        ...{ isInTests: !tests.isUnknown, edits, wording: wordingOf(literal, text, tests) },
        ...(!(isInError(literal.node) && isProse(text)) && {
          changeTest: (test: string) => test.replace(everyPhrase, changed),
        }),
        isInPrompt: (prompt) => [phrase, ...stated].some((own) => own.test(prompt)) || statesName(prompt, text),
        isInBase: (content) => phrase.test(content),
      });
    }
  }
  return [...details.values()];
}
