/** One thing that is wrong, where it is, and what to do about it. */
export interface Problem {
  message: string;
  remedy?: string;
  file?: string;
  line?: number;
  column?: number;
  /** The key in the study, such as `arms.terra.effort`. */
  path?: string;
  /** The name of the rule that does not hold. */
  rule?: string;
}

/**
 * `invalid`: bad usage or a bad study. `unmet`: the request is sound, and the answer is no. `incomplete`: a run had to
 * stop, and can be resumed.
 */
export type RefusalKind = 'invalid' | 'unmet' | 'incomplete';

/** An expected error. It is shown to the user as its problems, never as a stack trace. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly kind: RefusalKind,
    readonly problems: Problem[],
  ) {
    super(problems.map(formatProblem).join('\n'));
  }
}

export const invalid = (message: string, remedy?: string): Refusal => new Refusal('invalid', [{ message, remedy }]);
export const unmet = (message: string, remedy?: string): Refusal => new Refusal('unmet', [{ message, remedy }]);

export function formatProblem({ file, line, column, message, remedy }: Problem): string {
  const place = file === undefined ? '' : `${[file, line, column].filter((part) => part !== undefined).join(':')}  `;
  return remedy ? `${place}${message}\n${' '.repeat(Math.min(place.length, 24) || 2)}${remedy}` : `${place}${message}`;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a system error, such as `ENOENT`. */
export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | null)?.code;

/** Null if `act` throws. It is for where every cause means the same, as for a file that cannot be read. */
export function orNull<T>(act: () => T): T | null {
  try {
    return act();
  } catch {
    return null;
  }
}
