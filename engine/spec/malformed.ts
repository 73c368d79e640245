import { isRecord } from '../base/json.js';
import type { ShapeFinding } from './explain.js';
import type { Finding, Path } from './finding.js';

const id = (path: Path) => JSON.stringify(path);
const prefixes = (path: Path) => path.map((_, index) => id(path.slice(0, index + 1)));

/** The keys that did not fit their schema. Rules judge the rest, and what they say of these is left out. */
export class Malformed {
  private readonly keys = new Set<string>();
  private readonly parents = new Set<string>();

  /** Removes the values of `findings` from `data`, which lies at `base`. */
  drop(findings: ShapeFinding[], data: unknown, base: Path = []): void {
    for (const { path, meant } of findings) {
      this.note([...base, ...remove(data, path.slice(base.length))]);
      if (meant) this.note(meant);
    }
  }

  /** Whether a finding may only be an echo of a malformed key. */
  explains({ path, needs = [] }: Finding): boolean {
    const isDropped = (at: Path) => prefixes(at).some((prefix) => this.keys.has(prefix));
    return isDropped(path) || needs.some((need) => isDropped(need) || this.parents.has(id(need)));
  }

  private note(path: Path): void {
    this.keys.add(id(path));
    for (const prefix of prefixes(path)) this.parents.add(prefix);
  }
}

/** Returns the path that was removed: a list goes whole, except that cells and steps must keep their places. */
function remove(data: unknown, path: Path): Path {
  const parent = path.slice(0, -1).reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], data);
  const key = path.at(-1);
  if (key === undefined) return path;
  if (isRecord(parent)) delete parent[key];
  if (!Array.isArray(parent)) return path;
  if (path.length !== 2 || !['cells', 'gates', 'phases', 'graders'].includes(String(path[0]))) {
    return remove(data, path.slice(0, -1));
  }
  parent[Number(key)] = {};
  return path;
}
