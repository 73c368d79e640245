import type { Surroundings } from './parsed.js';

/*
 * tape, mocha and shell harnesses write TAP to the stream on which the code under test prints. A runner numbers its
 * points in order, and that tells its lines from the others.
 */

export const POINT = /^(?:not )?ok(?: |$)/;
export const PLAN = /^\d+\.\.\d+(?:\s+#.*|\s*)$/;
export const VERSION = /^TAP version \d+$/;
const TAPE_VERSION = 'TAP version 13';

/** A line that may be tape's point with some number. */
interface Candidate {
  at: number;
  /** The point, and the YAML under it. */
  lines: string[];
  failed: boolean;
  startsLine: boolean;
}

/** Decided from the opening lines alone, so that a run that crashes names its tests as a whole run does. */
export function isTape(lines: string[]): boolean {
  const first = lines.findIndex((line) => POINT.test(line));
  const opening = lines.slice(0, Math.max(first, 0));
  const version = opening.indexOf(TAPE_VERSION);
  const headings = opening.slice(version + 1).filter((line) => line.startsWith('# '));
  // tape prints its plan last, and nests nothing.
  const foreign = opening.some((line) => PLAN.test(line) || line.startsWith('# Subtest'));
  if (version < 0 || headings.length === 0 || foreign) return false;
  return !/^(?:not )?ok \d+ - /.test(lines[first] ?? '');
}

/** Leaves only the runner's own lines in each stream that tape wrote, and other streams as they are. */
export function withoutNoiseInTape(lines: string[], headings: Surroundings['headings']): string[] {
  const streams: string[][] = [[]];
  for (const line of lines) {
    const starts = VERSION.test(line) || (line.endsWith(TAPE_VERSION) && !/^(?:not ok|ok|#|\s+\w+:) /.test(line));
    if (starts) streams.push([line.slice(line.lastIndexOf('TAP version'))]);
    else streams.at(-1)?.push(line);
  }
  const cleaned = streams.map((stream) => tapeLines(stream, headings));
  // What the code printed while it was loaded comes before tape's first line.
  const [opening = []] = streams;
  if (cleaned[1] && !isStream(opening) && !opening.some((line) => /^not ok \d/.test(line))) cleaned[0] = [];
  return streams.flatMap((stream, index) => cleaned[index] ?? stream);
}

const isStream = (lines: string[]) =>
  lines.some((line) => /^(?:not )?ok 1\b/.test(line)) && lines.some((line) => PLAN.test(line));

/** Null if the stream is not tape's, or if its points cannot be told from the rest. */
function tapeLines(stream: string[], headings: Surroundings['headings']): string[] | null {
  if (stream[0] !== TAPE_VERSION || stream.some((line) => /^\s*# Subtest/.test(line))) return null;
  const plan = stream.findLastIndex((line, at) => PLAN.test(line) && stream[at + 1] === `# tests ${line.slice(3)}`);
  const [body, rest] = plan < 0 ? [stream, []] : [stream.slice(0, plan), stream.slice(plan)];
  const found = headingsIn(body, headings);
  const candidates = candidatesIn(body, found);
  let count = Number(rest[0]?.slice(3) ?? 0);
  while (plan < 0 && candidates.has(count + 1)) count += 1;
  const allPassed = rest[2] === `# pass  ${count}`;

  const kept = new Map<number, string[]>([...found].map(([at, name]) => [at, [`# ${name}`]]));
  for (let number = count, before = body.length; number > 0; number--) {
    const own = candidates.get(number) ?? [];
    const earlier = own.filter(({ at }) => at < before);
    const after = candidates.get(number - 1)?.[0]?.at ?? 0;
    // tape never writes one line twice.
    const texts = own.map(({ lines }) => lines[0]);
    const isUnique = ({ lines }: Candidate) => texts.indexOf(lines[0]) === texts.lastIndexOf(lines[0]);
    const likely = earlier.filter(({ at, startsLine }) => startsLine && at > after);
    const chosen = likely.findLast(isUnique) ?? likely.at(-1) ?? earlier.at(-1);
    if (!chosen) return null;
    // Of two lines with one number the failure stands, unless tape's own totals deny it.
    kept.set(chosen.at, ([chosen, ...own].find(({ failed }) => failed !== allPassed) ?? chosen).lines);
    before = chosen.at;
  }
  const lines = [TAPE_VERSION, ...body.flatMap((_, at) => kept.get(at) ?? [])];
  // With no closing lines, only a stream that was tape's all along may lose a plan or a bail-out.
  if (plan < 0 && body.some((line) => PLAN.test(line))) return null;
  // After tape's closing lines, a later command of the check may add a failure or a stream of its own.
  const later = isStream(rest.slice(1)) ? rest : rest.filter((line, at) => at === 0 || /^not ok\b/.test(line));
  return isTape(lines) ? [...lines, ...later] : null;
}

/** The headings by their line. If all the known ones are there, any other comment was printed by the code. */
function headingsIn(body: string[], headings: Surroundings['headings']): Map<number, string> {
  const known = new Map<number, string>();
  for (const [at, line] of headings ? body.entries() : []) {
    const names = [...line.slice(-1000).matchAll(/# (?=(.*))/g)].map(([, name = '']) => name);
    const name = /^(?:not )?ok \d+ /.test(line) ? undefined : names.find((text) => headings?.has(text));
    if (name) known.set(at, name);
  }
  if (headings?.allAmong([...known.values()])) return known;
  return new Map(body.flatMap((line, at) => (line.startsWith('# ') ? [[at, line.slice(2)] as const] : [])));
}

function candidatesIn(body: string[], headings: Map<number, string>): Map<number, Candidate[]> {
  const candidates = new Map<number, Candidate[]>();
  for (let at = 0; at < body.length; at++) {
    const line = body[at] ?? '';
    if (headings.has(at)) continue;
    const yaml: string[] = [];
    if (body[at + 1] === '  ---' && line.includes('not ok ')) {
      for (let next = at + 1; /^(?: {2}|$)/.test(body[next] ?? '.') && yaml.at(-1) !== '  ...'; next++) {
        yaml.push(body[next] ?? '');
      }
    }
    for (const { index, 1: not, 2: digits } of line.matchAll(/(not )?ok (\d+) (?=\S)/g)) {
      const own = candidates.get(Number(digits)) ?? [];
      own.push({ at, lines: [line.slice(index), ...yaml], failed: not !== undefined, startsLine: index === 0 });
      candidates.set(Number(digits), own);
    }
    at += yaml.length;
  }
  return candidates;
}

/** For other runners: drops each `ok` that is out of order, and frees the next point from what was printed before it. */
export function numberedPointsOnly(lines: string[]): string[] {
  // A runner that counts its failures numbers them too. A shell script may well print a bare `not ok`.
  const noise = lines.some((line) => /^# fail +\d+$/.test(line)) ? /^ok(?: |$)|^not ok(?! \d)/ : /^ok(?: |$)/;
  let next = 1;
  return lines.flatMap((line) => {
    const point = /(?:not )?ok (\d+)(?: |$)/.exec(line);
    const number = Number(point?.[1]);
    const isNext = number === next && !/^[#\s]/.test(line);
    if (point && (isNext || (point.index === 0 && number === 1))) {
      next = number + 1;
      return line.slice(point.index);
    }
    if (PLAN.test(line) && line !== `1..${next - 1}`) next = 1;
    return noise.test(line) ? [] : line;
  });
}
