import { isRecord } from '../base/json.js';

export type Path = (string | number)[];

/** A problem that knows its key, but not yet its line. */
export interface Finding {
  path: Path;
  message: string;
  remedy?: string;
  rule?: string;
  /** Other keys that it was concluded from. If one of them is malformed, it is only an echo of that problem. */
  needs?: Path[];
}

export interface ShapeFinding extends Finding {
  /** For a misspelt key: the one that was probably meant. */
  meant?: Path;
  isMissing?: boolean;
}

/** Such as `cells[0].tags["a.b"]`, which `--set` reads too. */
export function showPath(path: Path): string {
  const parts = path.map((part, index) => {
    if (typeof part === 'number') return `[${part}]`;
    return /^[\w-]+$/.test(part) ? `${index > 0 ? '.' : ''}${part}` : `[${JSON.stringify(part)}]`;
  });
  return parts.join('') || 'The study';
}

/** A user's value in a message: quoted, on one line and short. */
export function showValue(value: unknown): string {
  const text = typeof value === 'number' ? String(value) : (JSON.stringify(value) ?? 'nothing');
  return text.length > 80 ? `${text.slice(0, 79)}…` : text;
}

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
  explains({ path, needs = [] }: Pick<Finding, 'path' | 'needs'>): boolean {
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
