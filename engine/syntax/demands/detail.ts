import { escapePattern } from '../../base/redactor.js';
import { applyEdits, type Edit, type Files, type ParsedFile } from '../change.js';

/** A name, path, text or number that the oracle introduces, and the way to change it there consistently. */
export interface Detail {
  kind: 'name' | 'path' | 'text' | 'number';
  text: string;
  /** Where the oracle first has it. Lines count from 1. */
  file: string;
  line: number;
  /** The tests spell it out, so they probably depend on it. */
  isInTests: boolean;
  edits: (Edit & { path: string })[];
  /** Gives a file's path after the change. */
  move?(path: string): string;
  /**
   * Makes the same change in a test. It is set if the language or a library may have chosen the detail, as with
   * `toJSON` or `'utf8'`. The tests then fail even when they are changed too.
   */
  changeTest?(text: string): string;
  isInPrompt(prompt: string): boolean;
  /** Whether a file of base holds it. */
  isInBase(text: string, path: string): boolean;
  /** The lines that state it in a prompt, if `text` alone would say too little. */
  wording?: string[];
}

/** Matches a text where it is not a part of a longer name. */
export const wholeWord = (text: string, flags = ''): RegExp =>
  new RegExp(`(?<![\\w$])${escapePattern(text)}(?![\\w$])`, flags);

/** `--dry-run` states `dryRun`, and `Clamp` at the start of a sentence states `clamp`. */
const plainName = (name: string) => name.replace(/(?<=[a-z\d])[-_](?=[a-z\d])/gi, '').toLowerCase();

export function statesName(prompt: string, name: string): boolean {
  const words = [...(prompt.match(/[\w$]+(?:-\w+)*/g) ?? []), ...(prompt.match(/[\w$]+/g) ?? [])];
  return words.some((word) => plainName(word) === plainName(name));
}

/** Another word of the same length and case, so that layout, order and lints stay as they were. No two words give the same. */
export function disguise(word: string): string {
  const rotate = (letter: string) => {
    const first = letter < 'a' ? 65 : 97;
    return String.fromCharCode(first + ((letter.charCodeAt(0) - first + 13) % 26));
  };
  const changed = word.replace(/[a-z](?=(?:[^a-z]*[a-z])?[^a-z]*$)/gi, rotate);
  return changed === word ? `${word.slice(0, 1)}X${word.slice(1)}` : changed;
}

/** The files that differ from the oracle's once these details are changed. */
export function filesWithout(details: Detail[], change: ParsedFile[]): Files {
  const files: Files = {};
  const edits = details.flatMap((detail) => detail.edits);
  for (const { path, after } of change) {
    const own = edits.filter((edit) => edit.path === path);
    const moved = details.reduce((to, { move }) => move?.(to) ?? to, path);
    if (after === null || (own.length === 0 && moved === path)) continue;
    files[path] = null;
    files[moved] = applyEdits(after, own);
  }
  return files;
}

/** The hidden tests that differ once these details are changed in them too. */
export function testsWithout(details: Detail[], tests: Record<string, string>): Record<string, string> {
  const changed = Object.entries(tests).map(
    ([path, text]) => [path, details.reduce((now, { changeTest }) => changeTest?.(now) ?? now, text)] as const,
  );
  return Object.fromEntries(changed.filter(([path, text]) => text !== tests[path]));
}
