import { isRecord, parseJson } from '../../base/json.js';
import { isFailure } from '../status.js';
import type { TestStatus } from '../types.js';
import { type Parsed, type ParsedTest, type Surroundings, unreadable } from './parsed.js';

interface Run {
  name: string;
  /** Undefined until it ends. */
  status?: TestStatus;
  printed: string[];
}

/** One run of one package's test binary. */
interface Package extends Run {
  tests: Run[];
  running: Map<string, Run>;
  /** The binary printed its own last line, which it does not after a panic or `os.Exit`. */
  closed: boolean;
}

const STATUSES = new Map<unknown, TestStatus>([
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);
/** The runner's own lines about a test or a package. */
const FRAME = /^\s*(?:=== [A-Z]+ |--- [A-Z]+: |(?:PASS|FAIL|ok)\s)/;
/** Before Go 1.24, a package that did not build is reported in plain text. */
const UNBUILT = /^FAIL\s+(\S+) \[(?:build|setup) failed\]/;

/** Reads the events of `go test -json`. What a test prints arrives inside an event, so it cannot pass for a result. */
export function parse(text: string, { stderr }: Surroundings): Parsed {
  const packages: Package[] = [];
  const open = new Map<string, Package>();
  const compilerLines = new Map<unknown, string>();
  const packageNamed = (name: string): Package => {
    const known = open.get(name) ?? { name, printed: [], tests: [], running: new Map(), closed: false };
    if (!open.has(name)) packages.push(known);
    open.set(name, known);
    return known;
  };

  for (const line of text.split('\n')) {
    const unbuilt = UNBUILT.exec(line)?.[1];
    if (unbuilt) Object.assign(packageNamed(unbuilt), { status: 'failed', printed: [sectionOf(stderr, unbuilt)] });
    const event = line.includes('"Action"') ? parseJson(line.slice(line.indexOf('{'))) : null;
    if (!isRecord(event)) continue;
    const { Action, Package = '', Test, Output, ImportPath, FailedBuild } = event;
    const [status, printed] = [STATUSES.get(Action), typeof Output === 'string' ? Output : ''];
    if (ImportPath) {
      compilerLines.set(ImportPath, (compilerLines.get(ImportPath) ?? '') + printed);
      continue;
    }
    const own = packageNamed(String(Package));
    if (typeof Test === 'string') {
      if (Action === 'run') own.tests.push(started(own, Test));
      const test = own.running.get(Test);
      if (test && status) test.status = status;
      if (!FRAME.test(printed)) test?.printed.push(printed);
    } else if (status) {
      own.status = status;
      if (status === 'failed') own.printed.unshift(compilerLines.get(FailedBuild) ?? sectionOf(stderr, own.name));
      open.delete(own.name);
    } else if (/(?:PASS|FAIL)\r?\n$/.test(printed)) own.closed = true;
    else if (!FRAME.test(printed)) own.printed.push(printed);
  }
  if (packages.length === 0) return unreadable('there is no event of "go test -json"');

  // Packages run side by side, and end in any order.
  packages.sort((a, b) => a.name.localeCompare(b.name, 'en'));
  const cutShort = packages.find(({ status, tests, closed }) => !status || (tests.length > 0 && !closed));
  return {
    tests: packages.flatMap(testsOf),
    complete: !cutShort,
    stopped: cutShort && `The tests of ${cutShort.name} ended abruptly, as after a panic or os.Exit.`,
  };
}

function started({ running }: Package, name: string): Run {
  const test = { name, printed: [] };
  running.set(name, test);
  return test;
}

/** What the compiler said about one package, under its `# name` line. */
const sectionOf = (stderr: string, name: string): string =>
  stderr.split(/^(?=# )/m).find((section) => section.split(/\s/, 2)[1] === name) ?? '';

function testsOf({ name: suite, status, tests, printed }: Package): ParsedTest[] {
  const parsed: ParsedTest[] = tests.map(({ name, status = 'errored', printed }) => {
    const [top = '', ...rest] = name.split('/');
    // `t.Log` prints its place as `t.Error` does, and usually comes first.
    const trace = printed.toReversed().join('');
    return { path: [suite, top, rest.join('/')], name, status, message: printed.join(''), trace };
  });
  if (status !== 'failed' || parsed.some(isFailure)) return parsed;
  return [...parsed, { path: [suite], name: suite, status: 'errored', message: printed.join(''), fileEntry: true }];
}
