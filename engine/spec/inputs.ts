import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile, digestJson } from '../base/digest.js';
import { codeOf, messageOf, orNull, type Problem } from '../base/refusal.js';
import { showPath } from './finding.js';
import type { Study } from './types.js';

/** These change without anyone's edit. */
const UNPINNED_NAMES = new Set(['.git', '.DS_Store', '__pycache__']);

export interface InputEntry {
  /** Inside the input, with `/`. Empty when the input is itself a file. */
  path: string;
  executable: boolean;
}

/** The files of an input, in a fixed order. Links are followed: what is pinned is the content. */
export function listInput(source: string, path = '', above: string[] = []): InputEntry[] {
  const absolute = join(source, path);
  const stats = statSync(absolute);
  if (stats.isFile()) return [{ path, executable: (stats.mode & 0o100) !== 0 }];
  if (!stats.isDirectory()) throw new Error(`${absolute} is neither a file nor a folder`);
  const real = realpathSync(absolute);
  if (above.includes(real)) throw new Error(`${absolute} links to a folder that holds it`);
  return readdirSync(absolute)
    .filter((name) => !UNPINNED_NAMES.has(name))
    .sort()
    .flatMap((name) => listInput(source, path === '' ? name : `${path}/${name}`, [...above, real]));
}

/** A file's digest is that of its bytes. A folder's covers its files' names, bytes and exec bits. */
export function digestEntries(entries: (InputEntry & { sha256: string })[]): string {
  if (entries[0]?.path === '') return entries[0].sha256;
  return digestJson(entries.map(({ path, executable, sha256 }) => [path, executable, sha256]));
}

/** The files of an input, each with its digest. */
export const digestedEntries = (source: string) =>
  listInput(source).map((entry) => ({ ...entry, sha256: digestFile(join(source, entry.path)) }));

export const digestInput = (source: string): string => digestEntries(digestedEntries(source));

/** Where a path under `$TRIAL_INPUTS` lies before the snapshot. It may be inside a pinned folder. Null if no input has it. */
export function sourcePathOf({ sources }: Study, path: string): string | null {
  const found = Object.entries(sources).find(([key]) => `${path}/`.startsWith(`${key}/`));
  return found ? join(found[1], path.slice(found[0].length)) : null;
}

export const pinMatches = (source: string, pin: string | undefined): boolean =>
  orNull(() => digestInput(source)) === pin;

/** Why an input could not be read. */
export function unreadable(name: string, source: string, error: unknown): Pick<Problem, 'message' | 'remedy'> {
  if (codeOf(error) === 'ENOENT' && (error as NodeJS.ErrnoException).path === source) {
    return {
      message: `The input ${name} is missing: there is no ${source}.`,
      remedy: 'Put it there, or take it out of the study.',
    };
  }
  return {
    message: `The input ${name} cannot be read: ${messageOf(error)}.`,
    remedy: 'An input may hold only readable files and folders, and links to them.',
  };
}

function pinProblem(key: string, source: string, pin: string): Pick<Problem, 'message' | 'remedy'> | undefined {
  try {
    const found = digestInput(source);
    if (found === pin) return undefined;
    if (pin === '')
      return { message: `The input ${key} is not pinned yet.`, remedy: 'Run "fairtrial pin" on the study.' };
    return {
      message: `The input ${key} differs from its pin: its SHA-256 is ${found}, not ${pin}.`,
      remedy: 'Restore it, or run "fairtrial pin" on the study if the change is meant.',
    };
  } catch (error) {
    return unreadable(key, source, error);
  }
}

/** The inputs that are missing, not pinned yet, or not what was pinned. */
export function pinProblems(study: Study): Problem[] {
  return Object.entries(study.spec.inputs).flatMap(([key, { sha256 }]) => {
    const problem = pinProblem(key, study.sources[key] ?? key, sha256);
    const path = ['inputs', key];
    return problem ? [{ ...study.locate(path), ...problem, path: showPath(path), rule: 'pins-match' }] : [];
  });
}
