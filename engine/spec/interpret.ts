import { basename, dirname, resolve } from 'node:path';
import type { Path } from './finding.js';
import { FORMATS, fitsFormat, scriptOf } from './formats.js';
import { branchesOf, likeliestBranch, type Schema, takes, typesOf } from './schema/json-schema.js';
import { plainKey } from './source/input-keys.js';
import { childOf, isNull, type MapNode, type Node, nodeOf, type ScalarNode } from './source/node.js';
import type { Seat } from './types.js';

/** A file that the study names. */
export interface Reference {
  absolute: string;
  /** Its path under `$TRIAL_INPUTS`. */
  key: string;
  /** The key of the input that pins it: its own, or a folder's. Null if there is none. */
  pinnedBy: string | null;
}

/** Finds the input behind each path that a study names. */
export class InputTable {
  /** Input key -> absolute path. */
  readonly sources: Record<string, string> = {};
  private readonly keys = new Map<string, string>();

  constructor(root: Node) {
    const inputs = childOf(root, 'inputs');
    for (const [key, { input }] of inputs?.kind === 'map' ? inputs.entries : []) {
      if (!input) continue;
      this.sources[key] = input.absolute;
      this.keys.set(input.absolute, key);
    }
  }

  find(written: string, dir: string): Reference {
    const absolute = resolve(dir, written);
    const below: string[] = [];
    for (let path = absolute; path !== dirname(path); path = dirname(path)) {
      const key = this.keys.get(path);
      if (key !== undefined) return { absolute, key: [key, ...below].join('/'), pinnedBy: key };
      below.unshift(basename(path));
    }
    return { absolute, key: plainKey(written), pinnedBy: null };
  }
}

/** Reads nodes as a schema wants them, and notes the values that rules and `pin` look at. It judges nothing. */
export class Interpreter {
  readonly references: (Reference & { path: Path; written: string })[] = [];
  /** The places of each `{ file }` that stands for text, such as a prompt. */
  readonly texts: Path[] = [];
  readonly commits: { path: Path; node: ScalarNode }[] = [];
  readonly seats: { path: Path; seat: Seat }[] = [];

  constructor(private readonly inputs: InputTable) {}

  read(node: Node, declared: Schema, path: Path): unknown {
    const schema = branchFor(node, declared);
    if (node.kind === 'scalar') return this.scalar(node, schema, path);
    if (node.kind === 'map') return this.map(node, schema, path);
    return node.items.map((item, index) => this.read(item, schema.items ?? {}, [...path, index]));
  }

  /** Notes a file that must be pinned. */
  refer(written: string, { place }: Node, path: Path): Reference {
    const reference = this.inputs.find(written, place.origin.dir);
    this.references.push({ ...reference, path, written });
    return reference;
  }

  private scalar(node: ScalarNode, schema: Schema, path: Path): unknown {
    const wantsText = typesOf(schema).includes('string') && !takes(schema, node.value);
    const value = wantsText ? node.text : node.value;
    const format = FORMATS[schema.format ?? ''];
    if (typeof value !== 'string' || !format || !fitsFormat(format, value)) return value;
    if (schema.format === 'input') return this.refer(value, node, path).key;
    const script = schema.format === 'host-command' && scriptOf(value);
    if (script) this.refer(script, node, path);
    if (schema.format === 'commit') this.commits.push({ path, node });
    return format.resolve?.(value, node.place.origin.dir) ?? value;
  }

  private map(node: MapNode, schema: Schema, path: Path): Record<string, unknown> {
    const properties = new Map(Object.entries(schema.properties ?? {}));
    const map: Record<string, unknown> = {};
    for (const [key, child] of node.entries) {
      if (path.length === 0 && key.startsWith('x-')) continue;
      const known = properties.get(key);
      // A key with nothing after it, as when all of its lines are commented out, is as good as absent.
      if (known && isNull(child) && !takes(known, null)) continue;
      map[key] = this.read(child, known ?? schemaOfOther(schema, key), [...path, key]);
    }
    for (const [key, property] of properties) {
      if (Object.hasOwn(map, key) || property.default === undefined) continue;
      map[key] = this.read(nodeOf(property.default, node.place), property, [...path, key]);
    }
    if (schema.format === 'text' && 'file' in map) this.texts.push([...path, 'file']);
    if (schema.format === 'seat') this.seats.push({ path, seat: map as unknown as Seat });
    return map;
  }
}

function schemaOfOther({ patternProperties = {}, additionalProperties }: Schema, key: string): Schema {
  const matching = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern, 'u').test(key));
  return matching?.[1] ?? (typeof additionalProperties === 'object' ? additionalProperties : {});
}

function branchFor(node: Node, schema: Schema): Schema {
  const branches = branchesOf(schema);
  if (!branches || schema.type !== undefined) return schema;
  const outline = node.kind === 'scalar' ? node.value : node.kind === 'list' ? [] : Object.fromEntries(node.entries);
  const branch = likeliestBranch(branches, outline) ?? (node.kind === 'scalar' && likeliestBranch(branches, node.text));
  return branch ? branchFor(node, { format: schema.format, ...branch }) : schema;
}
