import type { Path } from '../finding.js';
import { childOf, isNull, type Node, nodeOf } from './node.js';

/** Where null says something itself: remove this workspace file; this input is not pinned yet. */
export const nullIsAValue = (path: Path): boolean =>
  (path.length === 4 && path[0] === 'arms' && path[2] === 'files') || (path.length === 2 && path[0] === 'inputs');

/** A new digest for an inherited input keeps the input's key and its `expose`. */
export function repin(parent: Node, child: Node): Node {
  const asMap = (node: Node): Node =>
    node.kind === 'scalar'
      ? { kind: 'map', place: node.place, entries: new Map([['sha256', { ...node, input: undefined }]]) }
      : node;
  return { ...merge(asMap(parent), asMap(child), ['inputs', '']), input: parent.input };
}

/** Maps merge, null removes, and everything else replaces. */
export function merge(parent: Node | undefined, child: Node, path: Path = []): Node {
  if (child.kind !== 'map') return child;
  const entries = new Map(parent?.kind === 'map' ? parent.entries : []);
  for (const [key, node] of child.entries) {
    const inherited = parent?.kind === 'map' ? childOf(parent, key) : undefined;
    if (inherited?.input) {
      // `path:` with nothing after it asks for a new pin; only a typed null drops the input.
      if (isNull(node) && node.kind === 'scalar' && node.text !== '') entries.delete(key);
      else entries.set(key, repin(inherited, isNull(node) ? nodeOf('', node.place) : node));
    } else if (isNull(node) && !nullIsAValue([...path, key])) entries.delete(key);
    else entries.set(key, merge(inherited, node, [...path, key]));
  }
  return { ...child, entries };
}
