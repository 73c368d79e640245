import { join, posix, resolve, sep } from 'node:path';
import type { Problem } from '../../base/refusal.js';
import { type MapNode, type Node, positionOf } from './node.js';

type Input = NonNullable<Node['input']>;

const inputOf = (written: string, { input, place }: Node): Input =>
  input ?? { absolute: resolve(place.origin.dir, written), written, depth: place.origin.depth ?? 0 };

function withInputs(root: MapNode, change: (entries: [string, Node][]) => Iterable<[string, Node]>): MapNode {
  const inputs = root.entries.get('inputs');
  if (inputs?.kind !== 'map') return root;
  const entries = new Map(change([...inputs.entries]));
  return { ...root, entries: new Map(root.entries).set('inputs', { ...inputs, entries }) };
}

/** Keys `inputs` by the files themselves, so that studies in different folders merge rightly. */
export const byAbsolutePath = (root: MapNode, problems: Problem[]): MapNode =>
  withInputs(root, (entries) => {
    const found = new Map<string, Node>();
    for (const [written, node] of entries) {
      const input = inputOf(written, node);
      const twin = found.get(input.absolute);
      if (!twin) found.set(input.absolute, { ...node, input });
      else {
        const message = `The input ${written} is already listed on line ${twin.place.line}.`;
        problems.push({ ...positionOf(node.place), message, remedy: 'Remove one of them.', rule: 'yaml' });
      }
    }
    return found;
  });

/** The path as written, without whatever would lead out of `$TRIAL_INPUTS`. */
export const plainKey = (written: string): string =>
  posix
    .normalize(written)
    .split('/')
    .filter((part) => part !== '' && part !== '..')
    .join('/') || '.';

/** What each path under `$TRIAL_INPUTS` stands for, ignoring case as macOS does. */
class Layout {
  private readonly taken = new Map<string, { absolute: string; isInput: boolean }>();

  /** A folder and a file in it may both be inputs. Two different things may not share a place. */
  claim(key: string, absolute: string): boolean {
    const parts = key.toLowerCase().split('/');
    const places = parts.map((_, up) => ({
      place: parts.slice(0, parts.length - up).join('/'),
      absolute: join(absolute, `..${sep}`.repeat(up), '.'),
      isInput: up === 0,
    }));
    const clashes = places.some(({ place, absolute, isInput }) => {
      const other = this.taken.get(place);
      return other !== undefined && other.absolute !== absolute && (isInput || other.isInput);
    });
    if (clashes) return false;
    for (const { place, ...mine } of places) {
      const other = this.taken.get(place);
      // A folder that holds inputs from two places stands for neither.
      const absolute = other && other.absolute !== mine.absolute ? '' : mine.absolute;
      this.taken.set(place, { absolute, isInput: mine.isInput || other?.isInput === true });
    }
    return true;
  }
}

/** Keys `inputs` by their paths under `$TRIAL_INPUTS`. The nearer study keeps a contested path; the other gets `_2/`. */
export const byInputKey = (root: MapNode): MapNode =>
  withInputs(root, (entries) => {
    const listed = entries.map(([written, node]) => ({ node, input: inputOf(written, node), key: '' }));
    const rank = ({ depth, written }: Input) => 2 * depth + Number(/^(\/|\.\.\/)/.test(posix.normalize(written)));
    const layout = new Layout();
    for (const entry of listed.toSorted((a, b) => rank(a.input) - rank(b.input))) {
      const plain = plainKey(entry.input.written);
      entry.key = plain;
      for (let copy = 2; !layout.claim(entry.key, entry.input.absolute); copy++) entry.key = `_${copy}/${plain}`;
    }
    return listed.map(({ key, node, input }) => [key, { ...node, input }]);
  });
