import type { Problem } from '../../base/refusal.js';
import type { Path } from '../finding.js';

/** A study file, or one `--set`. */
export interface Origin {
  /** As messages show it. */
  name: string;
  /** What its relative paths start from. */
  dir: string;
  /** 0 for the study, 1 for the file that it extends, and so on. Null for a `--set`. */
  depth: number | null;
}

export interface Place {
  origin: Origin;
  line: number;
  column: number;
}

interface Written {
  /** Of its key, if it has one. */
  place: Place;
  /** On an entry of `inputs`: which file it pins, and how the first study to list it spelled that. */
  input?: { absolute: string; written: string; depth: number };
}

export interface ScalarNode extends Written {
  kind: 'scalar';
  value: unknown;
  /** What was typed, before YAML took `5.10` for a number. */
  text: string;
  /** Offsets in its file's text: of the value, or of the alias that stands for it. */
  range?: [number, number];
}

export interface ListNode extends Written {
  kind: 'list';
  items: Node[];
}

export interface MapNode extends Written {
  kind: 'map';
  entries: Map<string, Node>;
}

/** YAML that remembers where each value was written. Aliases share nodes, so a node is never changed. */
export type Node = ScalarNode | ListNode | MapNode;

export const isNull = (node: Node): boolean => node.kind === 'scalar' && node.value === null;

export function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (node?.kind === 'map') return node.entries.get(String(key));
  return node?.kind === 'list' ? node.items[Number(key)] : undefined;
}

/** The nodes along a path, from the root, as far as they exist. */
export function trail(root: Node, path: Path): Node[] {
  const nodes = [root];
  for (const key of path) {
    const child = childOf(nodes.at(-1), key);
    if (!child) break;
    nodes.push(child);
  }
  return nodes;
}

/** A value that nobody typed, such as a default. */
export function nodeOf(value: unknown, place: Place): Node {
  if (Array.isArray(value)) return { kind: 'list', place, items: value.map((item) => nodeOf(item, place)) };
  if (typeof value !== 'object' || value === null) return { kind: 'scalar', place, value, text: String(value) };
  const entries = new Map(Object.entries(value).map(([key, inner]) => [key, nodeOf(inner, place)]));
  return { kind: 'map', place, entries };
}

export const positionOf = ({ origin, line, column }: Place): Pick<Problem, 'file' | 'line' | 'column'> =>
  origin.depth === null ? { file: origin.name } : { file: origin.name, line, column };
