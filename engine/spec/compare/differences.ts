import { canonical, isRecord, valueAt } from '../../base/json.js';
import { escapePattern } from '../../base/redactor.js';
import type { Path } from '../finding.js';
import type { Spec } from '../types.js';
import { CommitName, Content } from './leaves.js';
import type { Meaning, PinnedFile } from './meaning.js';

export interface Difference {
  place: Path;
  before: unknown;
  after: unknown;
}

/** Whether two texts are one, given the inputs that were renamed. */
export type SameText = (before: string, after: string) => boolean;

const isMap = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && !(value instanceof Content) && !(value instanceof CommitName);

/** A key that an older snapshot lacks says no less than one that is null or empty. */
const isAbsent = (value: unknown) => value === undefined || value === null || (isMap(value) && isEmpty(value));
const isEmpty = (map: object) => Object.keys(map).length === 0;

function sameLeaf(before: unknown, after: unknown, sameText: SameText): boolean {
  if (before instanceof Content && after instanceof Content) return before.id === after.id;
  if (before instanceof CommitName && after instanceof CommitName) return before.matches(after);
  if (typeof before === 'string' && typeof after === 'string') return sameText(before, after);
  return before === after || (isAbsent(before) && isAbsent(after));
}

export function differences(before: unknown, after: unknown, place: Path, sameText: SameText): Difference[] {
  if (isMap(before) && isMap(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) =>
      differences(valueAt(before, key), valueAt(after, key), [...place, key], sameText),
    );
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    const inner = before.flatMap((item, at) => differences(item, after[at], [...place, at], sameText));
    // A list of words reads better whole.
    return inner.length === 0 || before.every(isMap) ? inner : [{ place, before, after }];
  }
  return sameLeaf(before, after, sameText) ? [] : [{ place, before, after }];
}

/** What a cell takes from the study unless it has its own. */
const INHERITED = new Set(['repo', 'install', 'setup', 'prepare', 'protect', 'checks']);

/** One edit of the study's check is one difference, not one for each of the `shared` cells that both sides have. */
export function hoistShared(found: Difference[], shared: number): Difference[] {
  const signed = found.map((difference) => {
    const { place, before, after } = difference;
    const inherited = place[0] === 'cells' && INHERITED.has(String(place[2]));
    return { difference, signature: inherited ? canonical([place.slice(2), before, after]) : null };
  });
  const counts = new Map<string | null, number>();
  for (const { signature } of signed) counts.set(signature, (counts.get(signature) ?? 0) + 1);
  const seen = new Set<string>();
  return signed.flatMap(({ difference, signature }) => {
    if (signature === null || counts.get(signature) !== shared) return [difference];
    if (seen.has(signature)) return [];
    seen.add(signature);
    return [{ ...difference, place: difference.place.slice(2) }];
  });
}

/* Inputs that commands reach by path. One that is only named with `{ file }` is compared where it is named. */

export interface InputDifference extends Difference {
  /** The places that use the input, on either side. */
  users: Path[];
}

/** Old key -> new key, for each input that has the same content under another name. */
export function renamesOf(before: Meaning, after: Meaning): Map<string, string> {
  const arrived = [...after.digests].filter(([key]) => !before.digests.has(key));
  const renames = new Map<string, string>();
  for (const [key, digest] of before.digests) {
    const at = after.digests.has(key) ? -1 : arrived.findIndex(([, other]) => other === digest);
    const [[renamed] = []] = at < 0 ? [] : arrived.splice(at, 1);
    if (renamed !== undefined) renames.set(key, renamed);
  }
  return renames;
}

/** A command that follows its input to a new name is the same command, and one that does not is not. */
export function sameAfter(renames: Map<string, string>): SameText {
  if (renames.size === 0) return (before, after) => before === after;
  const names = [...renames.keys()].sort((a, b) => b.length - a.length).map(escapePattern);
  const mention = new RegExp(`(?<=TRIAL_INPUTS\\}?"?/)(${names.join('|')})(?![\\w.-])`, 'g');
  return (before, after) => before.replace(mention, (key) => renames.get(key) ?? key) === after;
}

/** The commands that name the file, or a folder above it as a whole. */
function namers(path: string, { commands }: Meaning): Path[] {
  if (commands.length === 0) return [];
  const parts = path.split('/');
  const paths = parts.map((_, depth) => escapePattern(parts.slice(0, depth + 1).join('/')));
  const mention = new RegExp(`(?<![\\w.-])(${paths.join('|')})(?!/?[\\w.-])`);
  return commands.filter(({ text }) => mention.test(text)).map(({ place }) => place);
}

/** A file that nothing names belongs to whatever names a file beside it, as a script's own modules do. */
function neighbours(key: string, { commands, references }: Meaning): Path[] {
  const referring = [...references].filter(([path]) => path.startsWith(`${key}/`)).flatMap(([, places]) => places);
  return [...referring, ...commands.filter(({ text }) => text.includes(`${key}/`)).map(({ place }) => place)];
}

interface LooseFile extends PinnedFile {
  users(): Path[];
}

function looseFiles(meaning: Meaning, renames: Map<string, string>): Map<string, LooseFile> {
  const loose = new Map<string, LooseFile>();
  for (const [path, file] of meaning.files) {
    const referring = meaning.references.get(path) ?? [];
    const direct = [...referring, ...namers(path, meaning)];
    if (referring.length > 0 && direct.length === referring.length && !file.exposed) continue;
    const users = () => (direct.length > 0 ? direct : neighbours(file.key, meaning));
    loose.set((renames.get(file.key) ?? file.key) + path.slice(file.key.length), { ...file, users });
  }
  return loose;
}

export function inputDifferences(before: Meaning, after: Meaning, renames: Map<string, string>): InputDifference[] {
  const [old, fresh] = [looseFiles(before, renames), looseFiles(after, new Map())];
  return [...new Set([...old.keys(), ...fresh.keys()])].flatMap((path) => {
    const [a, b] = [old.get(path), fresh.get(path)];
    const at = (key: string[], x: unknown, y: unknown) => differences(x, y, ['inputs', path, ...key], Object.is);
    const found = at([], a?.content, b?.content);
    if (a && b) found.push(...at(['expose'], a.exposed, b.exposed));
    if (a && b) found.push(...at(['executable'], a.executable ?? false, b.executable ?? false));
    return found.map((difference) => ({ ...difference, users: [...(a?.users() ?? []), ...(b?.users() ?? [])] }));
  });
}

/** Pins that differ over files that do not: at least one side's files are no longer what it pinned. */
export function stalePins(specs: [Spec, Spec], before: Meaning, after: Meaning): Difference[] {
  return Object.entries(specs[0].inputs).flatMap(([key, { sha256: was }]) => {
    const is = specs[1].inputs[key]?.sha256;
    const hidden = was && is && was !== is && before.digests.get(key) === after.digests.get(key);
    return hidden ? [{ place: ['inputs', key, 'sha256'], before: was, after: is }] : [];
  });
}
