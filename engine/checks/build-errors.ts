import { anyOf } from '../base/text.js';
import { isFailure } from './status.js';
import type { CheckReport } from './types.js';

const SHOWN_LINES = 8;

/** The first line of a compiler's error. Test runners indent what tests print, or give no column. */
const COMPILER_ERROR = anyOf(
  'm',
  // rustc
  /^error(?:\[E\d+\])?: .*\n\s*--> |^error: (?:could not compile|linking with) /,
  // go, and the vet checks that `go test` runs first
  /^(?:vet: )?\S+\.go:\d+:\d+: /,
  // javac, alone or under Maven or Gradle, and kotlinc
  /^(?:\[ERROR\] )?\S.*\.(?:java|scala):(?:\[\d+,\d+\]|\d+: error:)|^(?:e:|\[ERROR\]) \S.*\.kts?:/,
  // tsc, also inside ts-jest and ts-node, and esbuild
  /^.{0,300}\berror TS\d+: |^✘ \[ERROR\] /,
  // gcc, clang and the linker
  /^\S+\.(?:c|cc|cpp|cxx|h|hpp):\d+:\d+: (?:fatal )?error: |^\S.{0,300}: undefined reference to /,
);

/** The first lines of the first compiler error in some output, or null if there is none. */
export function compilerLines(output: string): string | null {
  const start = output.search(COMPILER_ERROR);
  if (start < 0) return null;
  const [paragraph = ''] = output.slice(start, start + 4000).split(/\n\s*\n|\n\[INFO\]/, 1);
  return paragraph.split('\n', SHOWN_LINES).join('\n').trimEnd();
}

/**
 * The compiler's first lines, if the code or a part of it did not build. The entries named in `tolerated` are passed
 * over, since those do not build with the oracle either.
 */
export function buildErrorOf(
  report: Pick<CheckReport, 'tests' | 'buildError'>,
  tolerated: string[] = [],
): string | null {
  const entries = report.tests.filter((test) => test.fileEntry && isFailure(test) && !tolerated.includes(test.id));
  return report.buildError ?? entries.map(({ message = '' }) => compilerLines(message)).find(Boolean) ?? null;
}

export const notBuilt = (lines: string): string => `The code does not build. The compiler said:\n${lines}`;
