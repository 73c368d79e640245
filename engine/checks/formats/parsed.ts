import type { TestStatus } from '../types.js';

/** A test as its report gives it, before names are cleaned and made unique. */
export interface ParsedTest {
  /** The parts of its id, outermost first. */
  path: string[];
  name: string;
  status: TestStatus;
  message?: string;
  /** The stack of a failure, if the report has it apart from the message. */
  trace?: string;
  fileEntry?: boolean;
  inline?: boolean;
}

export interface Parsed {
  tests: ParsedTest[];
  complete: boolean;
  /** Why the text is no report, if the reader can tell. */
  problem?: string;
  /** How the report shows that the runner stopped before its last test. */
  stopped?: string;
}

/** What a reader may use beside the report itself. */
export interface Surroundings {
  stderr: string;
  /** The headings that tape printed when the cell was admitted. */
  headings?: { has(name: string): boolean; allAmong(names: string[]): boolean };
}

export const unreadable = (problem: string): Parsed => ({ tests: [], complete: false, problem });

/** node:test and vitest name a file's own entry by its path, which is absolute in Node 20 and relative later. */
export const namesScript = (name: string): boolean => /^(?:\/.*|\S+)\.[cm]?[jt]sx?$/.test(name);

/** Returns a function that leaves a name alone the first time, and then appends ` #2`, ` #3` and so on. */
export function occurrenceNamer(): (name: string) => string {
  const taken = new Set<string>();
  const seen = new Map<string, number>();
  return (name) => {
    let occurrence = seen.get(name) ?? 0;
    let unique: string;
    do {
      occurrence += 1;
      unique = occurrence === 1 ? name : `${name} #${occurrence}`;
    } while (taken.has(unique));
    seen.set(name, occurrence);
    taken.add(unique);
    return unique;
  };
}
