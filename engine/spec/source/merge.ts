import { type Problem, Refusal } from '../../base/refusal.js';
import { type Path, showPath } from '../finding.js';
import { closest, suggest } from '../suggest.js';
import { childOf, isNull, type ListNode, type MapNode, type Node, nodeOf, type Origin } from './node.js';
import { parseYaml } from './parse.js';

/** Where null says something itself: remove this workspace file; this input is not pinned yet. */
const nullIsAValue = (path: Path): boolean =>
  (path.length === 4 && path[0] === 'arms' && path[2] === 'files') || (path.length === 2 && path[0] === 'inputs');

/** A new digest for an inherited input keeps the input's key and its `expose`. */
function repin(parent: Node, child: Node): Node {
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

const PART = /\.?(?:\["([^"]*)"\]|"([^"]*)"|\[([^\]]+)\]|([^.[\]="]+))/y;

const refuse = (origin: Origin, message: string, remedy: string) =>
  new Refusal('invalid', [{ file: origin.name, message, remedy, rule: 'set' }]);

function split(argument: string, origin: Origin): { parts: string[]; text: string } {
  const parts: string[] = [];
  let end = 0;
  PART.lastIndex = 0;
  for (let match = PART.exec(argument); match; match = PART.exec(argument)) {
    parts.push(match.slice(1).join(''));
    end = PART.lastIndex;
  }
  if (parts.length === 0 || argument[end] !== '=' || parts.includes('__proto__')) {
    throw refuse(origin, 'An override must be key.path=value.', 'Write it like --set arms.luna.effort=high.');
  }
  if (parts[0] === 'extends') throw refuse(origin, '"extends" cannot be overridden.', 'Write it in the study.');
  return { parts, text: argument.slice(end + 1) };
}

/** Cells go by `id`, and steps by `name` or else by `uses`. */
const itemNames = (list: ListNode): string[] =>
  list.items.map((item) => {
    const name = childOf(item, 'id') ?? childOf(item, 'name') ?? childOf(item, 'uses');
    return name?.kind === 'scalar' ? name.text : '';
  });

/** Names may hold dots (`1.2.8`, `AGENTS.md`), so the longest run of parts that is a known name wins. */
function nextKey(parts: string[], known: string[]): [string, string[]] {
  let length = parts.length;
  while (length > 1 && !known.includes(parts.slice(0, length).join('.'))) length--;
  return [parts.slice(0, length).join('.'), parts.slice(length)];
}

/** The node with `value` at `parts`; undefined if that removes it. */
function assign(node: Node | undefined, parts: string[], value: Node, path: Path): Node | undefined {
  if (parts.length === 0) {
    if (node?.input) return isNull(value) ? undefined : repin(node, value);
    const overridesStudy = path[0] === 'cells' && (path[2] === 'checks' ? path.length === 4 : path.length === 3);
    return isNull(value) && !nullIsAValue(path) && !overridesStudy ? undefined : value;
  }
  if (node?.kind === 'list') {
    const names = itemNames(node);
    const [key, rest] = nextKey(parts, names);
    const index = names.includes(key) ? names.indexOf(key) : /^\d+$/.test(key) ? Number(key) : -1;
    if (!node.items[index]) {
      const known = names.map((name, position) => name || String(position));
      throw refuse(value.place.origin, `${showPath(path)} has no item "${key}".`, suggest(key, known, 'items'));
    }
    const item = assign(node.items[index], rest, value, [...path, index]);
    return { ...node, items: node.items.toSpliced(index, 1, ...(item ? [item] : [])) };
  }
  if (node?.input && node.kind === 'scalar') return assign(repin(node, node), parts, value, path);
  const map: MapNode = node?.kind === 'map' ? node : { kind: 'map', place: value.place, entries: new Map() };
  const entries = new Map(map.entries);
  const [key, rest] = nextKey(parts, [...entries.keys()]);
  const child = assign(entries.get(key), rest, value, [...path, key]);
  if (child) entries.set(key, child);
  else if (!entries.delete(key)) {
    // A slip here would leave in an arm that was meant to go, and the run would pay for it.
    const meant = closest(key, [...entries.keys()]);
    const message = `There is no ${showPath([...path, key])} to remove.`;
    if (meant !== undefined) throw refuse(value.place.origin, message, `Did you mean "${meant}"?`);
  }
  return { ...map, entries };
}

/** Applies each `key.path=value` in turn, as if the study file said so. */
export function applyOverrides(study: MapNode, overrides: string[], problems: Problem[]): MapNode {
  let root = study;
  for (const argument of overrides) {
    const origin = { name: `--set ${argument}`, dir: study.place.origin.dir, depth: null };
    try {
      const { parts, text } = split(argument, origin);
      const duplicates: Problem[] = [];
      const value = text === '' ? nodeOf('', { origin, line: 1, column: 1 }) : parseYaml(text, origin, duplicates);
      problems.push(...duplicates);
      root = assign(root, parts, value, []) as MapNode;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problems.push(...error.problems);
    }
  }
  return root;
}
