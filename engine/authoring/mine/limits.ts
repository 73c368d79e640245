import { invalid } from '../../base/refusal.js';
import { plural } from '../../base/text.js';
import { classifyTestFile, isManifest, matcher, protector } from '../../git/protect.js';
import { isCoreFile, isSourceFile } from '../../syntax/lines.js';
import { type Candidate, type ChangedPath, type DroppedCell, drop, type MineOptions } from './types.js';

const isProtected = protector([]);

/** The changed files that hold an implementation. */
export const sourcesOf = (changed: ChangedPath[]): ChangedPath[] =>
  changed.filter(
    ({ path, inlineTests }) => inlineTests !== 'only' && isSourceFile(path) && !isProtected(path) && !isManifest(path),
  );

/** Those of them that a task is about. */
const coreOf = (changed: ChangedPath[]): ChangedPath[] => sourcesOf(changed).filter(({ path }) => isCoreFile(path));

export function sizeOf({ changed }: Pick<Candidate, 'changed'>): { lines: number; files: number } {
  const sources = coreOf(changed);
  return { lines: sources.reduce((sum, { lines }) => sum + lines, 0), files: sources.length };
}

/** By the size of the accepted solution, which is all that history tells. */
export function difficultyOf({ lines, files }: ReturnType<typeof sizeOf>): string {
  if (lines > 100 || files > 4) return 'high';
  return lines > 20 || files > 2 ? 'medium' : 'low';
}

/** Git would take any text for a date, and "yesterday" for another one each day. */
function timeOf(flag: string, text: string, timeOfDay: string): number {
  const [, day = '', time] = /^(\d{4}-\d\d-\d\d)(T.+)?$/.exec(text) ?? [];
  const parsed = Date.parse(time ? text : `${day}T${timeOfDay}Z`);
  if (Number.isNaN(parsed) || !new Date(day).toISOString().startsWith(day)) {
    throw invalid(`${flag} ${text} is not a date.`, 'Write it like 2025-01-31.');
  }
  return parsed;
}

export const NOT_CANDIDATES = {
  'out-of-dates': 'It lies outside --since and --until.',
  'no-source': 'It changes no source file.',
  'no-tests': 'It changes no test.',
  'other-paths': 'It changes no source file under --path.',
};

export class Limits {
  readonly since: number;
  readonly #until: number;
  readonly #inPaths: (path: string) => boolean;

  constructor(private readonly options: MineOptions) {
    const { since, until, paths = [] } = options;
    this.since = since === undefined ? -Infinity : timeOf('--since', since, '00:00:00');
    this.#until = until === undefined ? Infinity : timeOf('--until', until, '23:59:59');
    if (this.since > this.#until) throw invalid(`--since ${since} is after --until ${until}.`, 'Swap them.');
    this.#inPaths = paths.length > 0 && !paths.includes('.') ? matcher(paths) : () => true;
  }

  inDates(date: string): boolean {
    return Date.parse(date) >= this.since && Date.parse(date) <= this.#until;
  }

  whyNoCandidate({ date, changed }: Candidate): keyof typeof NOT_CANDIDATES | null {
    const sources = coreOf(changed);
    if (!this.inDates(date)) return 'out-of-dates';
    if (sources.length === 0) return 'no-source';
    if (!changed.some(({ path, inlineTests }) => inlineTests || classifyTestFile(path))) return 'no-tests';
    return sources.some(({ path }) => this.#inPaths(path)) ? null : 'other-paths';
  }

  wrongSize(candidate: Candidate): DroppedCell | null {
    if (candidate.changed.some(({ isMissing }) => isMissing))
      return drop(
        candidate,
        'error',
        'The repository lacks a version of a file that it changes, as a partial clone does.',
      );
    const { minLines = 1, maxLines = 400, maxFiles = 10 } = this.options;
    const { lines, files } = sizeOf(candidate);
    const size = `It changes ${plural(lines, 'line')} of source in ${plural(files, 'file')}`;
    if (lines > maxLines) return drop(candidate, 'too-large', `${size}; --max-lines is ${maxLines}.`);
    if (files > maxFiles) return drop(candidate, 'too-large', `${size}; --max-files is ${maxFiles}.`);
    return lines < minLines ? drop(candidate, 'too-small', `${size}; --min-lines is ${minLines}.`) : null;
  }
}
