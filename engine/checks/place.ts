import { anyOf } from '../base/text.js';

/* Where a test failed, read from the stack or the message that its runner gave. */

const SOURCE = /\.(?:[cm]?[jt]sx?|coffee|vue|py|rb|go|rs|java|kt|scala|groovy|cs|php|swift|exs?|cc?|cpp|sh|bats)$/;
const NOT_THE_PROJECTS = anyOf(
  '',
  /^(?:\/|~|\.\.\/|node:|[a-z]+:\/\/)/,
  /(?:^|\/)(?:node_modules|site-packages|dist-packages|vendor)\//,
);
const TEST_FILE = anyOf(
  '',
  /(?:^|\/)(?:tests?|specs?|__tests__)\//,
  /(?:^|[/._-])(?:tests?|spec)\.\w+$/,
  /(?:^|\/)test[_-][^/]*$|(?:Tests?|IT|Spec)\.\w+$|^Test[A-Z]/,
);
/** A Java frame names its file without a folder, so only the class tells the runner's frames from the project's. */
const JVM_LIBRARY = /^\s*at (?:org\.(?:junit|testng|assertj|hamcrest|opentest4j|mockito)|junit|java|jdk|sun|kotlin)\./;
const MOST_LINES = 500;
const LONGEST_LINE = 1000;

function placesIn(line: string): { file: string; line: string }[] {
  if (JVM_LIBRARY.test(line)) return [];
  // A whole frame may have spaces in its path. Elsewhere a place is one word.
  const frame = /File "([^"]+)", line (\d+)|^\s*(?:at )?[^()]*\(([^()]+?):(\d+)(?::\d+)?\)[\s{,]*$/.exec(line);
  const found = frame
    ? [[frame[1] ?? frame[3], frame[2] ?? frame[4]]]
    : line.split(/[\s()[\]'"`,]+/).map((word) => /^(.+?):(\d+)(?::\d+)?:?$/.exec(word)?.slice(1) ?? []);
  return found.flatMap(([file = '', line = '']) =>
    SOURCE.test(file) && !NOT_THE_PROJECTS.test(file) ? { file: file.replace(/^\.\//, ''), line } : [],
  );
}

/**
 * `file:line` of the first place in a test file, or else of the first in the project. The text's paths must already be
 * relative to the workspace.
 */
export function placeOf(trace: string): string | undefined {
  const places = trace
    .split('\n', MOST_LINES)
    .filter(({ length }) => length <= LONGEST_LINE)
    .flatMap(placesIn);
  const place = places.find(({ file }) => TEST_FILE.test(file)) ?? places[0];
  return place && `${place.file}:${place.line}`;
}
