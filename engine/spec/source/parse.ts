import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  parseDocument,
  type YAMLMap,
} from 'yaml';
import { LIMITS } from '../../base/limits.js';
import { type Problem, Refusal } from '../../base/refusal.js';
import { showValue } from '../finding.js';
import { type Node, nodeOf, type Origin, type Place, positionOf } from './node.js';

export const YAML_OPTIONS = { schema: 'core', merge: false, uniqueKeys: false, prettyErrors: false } as const;

const MAX_DEPTH = 64;
/** Aliases may grow a study to this many characters, counting `VALUE_SIZE` for each value besides its text. */
const MAX_EXPANDED = 4 * LIMITS.specBytes;
const VALUE_SIZE = 32;

const QUOTE_IT = 'Put text in quotes if it holds ": " or " #", or starts with one of * & ! [ { @ % ` " \'.';
const REMEDIES: Record<string, string> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  MULTIPLE_DOCS: 'Keep one study in a file, with no second "---".',
  BAD_INDENT: 'Line it up with its neighbours, and close every bracket above it.',
  MISSING_CHAR: 'Look here and just above for a missing quote, bracket, comma or colon.',
};

/** What comes with text pasted from a page or a chat, and is hard to see in an editor. */
function invisibleCause(text: string, line: number): string | undefined {
  if (text.startsWith('```')) return 'Remove the ``` lines around the study.';
  const written = text.split('\n', line).at(-1) ?? '';
  if (written.includes('\u00a0')) return 'This line has a no-break space. Replace it with a plain one.';
  return /\r./.test(written) ? 'Save the file with LF or CRLF line ends.' : undefined;
}

/** Turns one YAML document into nodes, with its aliases and `<<` keys expanded. */
class Reader {
  readonly lines = new LineCounter();
  private readonly anchors = new Map<string, { node: Node; size: number }>();
  private size = 0;

  constructor(
    private readonly origin: Origin,
    private readonly problems: Problem[],
  ) {}

  placeAt(offset: number): Place {
    const { line, col } = this.lines.linePos(offset);
    return { origin: this.origin, line: Math.max(line, 1), column: col };
  }

  report(place: Place, message: string, remedy: string): void {
    this.problems.push({ ...positionOf(place), message, remedy, rule: 'yaml' });
  }

  stop(place: Place, message: string, remedy: string): never {
    this.report(place, message, remedy);
    throw new Refusal('invalid', this.problems);
  }

  read(yaml: ParsedNode | null, place: Place, depth: number): Node {
    if (depth > MAX_DEPTH) this.stop(place, `Values are nested more than ${MAX_DEPTH} deep.`, 'Flatten them.');
    if (yaml === null) return { kind: 'scalar', place, value: null, text: '' };
    if (isAlias(yaml)) return this.expand(yaml, place);
    const before = this.size;
    const node = this.convert(yaml, place, depth);
    this.size += VALUE_SIZE + (node.kind === 'scalar' ? node.text.length : 0);
    // Set only now, so that no alias can refer to a value that holds it.
    if (yaml.anchor) this.anchors.set(yaml.anchor, { node, size: this.size - before });
    return node;
  }

  private expand({ source: name, range }: Alias.Parsed, place: Place): Node {
    const anchor = this.anchors.get(name);
    if (!anchor) this.stop(place, `The alias *${name} has no complete anchor &${name} above it.`, QUOTE_IT);
    this.size += anchor.size;
    if (this.size > MAX_EXPANDED) {
      this.stop(place, 'The aliases in this file expand to too much data.', 'Use fewer aliases inside aliases.');
    }
    const { node } = anchor;
    return node.kind === 'scalar' ? { ...node, place, range: [range[0], range[1]] } : { ...node, place };
  }

  private convert(yaml: ParsedNode, place: Place, depth: number): Node {
    if (isMap(yaml)) return { kind: 'map', place, entries: this.entries(yaml, depth) };
    if (isSeq(yaml)) {
      const items = yaml.items.map((item) =>
        this.read(item, item.range ? this.placeAt(item.range[0]) : place, depth + 1),
      );
      return { kind: 'list', place, items };
    }
    if (!isScalar(yaml)) this.stop(place, 'This is not plain YAML data.', 'Remove its tag.');
    return { kind: 'scalar', place, value: yaml.value, text: yaml.source, range: [yaml.range[0], yaml.range[1]] };
  }

  private entries(yaml: YAMLMap.Parsed, depth: number): Map<string, Node> {
    const entries = new Map<string, Node>();
    const ownLines = new Map<string, number>();
    for (const pair of yaml.items) {
      const place = this.placeAt((pair.key ?? yaml).range[0]);
      const key = this.read(pair.key, place, depth + 1);
      const value = this.read(pair.value, place, depth + 1);
      if (key.kind !== 'scalar') this.report(place, 'A key must be text, not a list or a map.', QUOTE_IT);
      else if (key.text === '<<') this.inherit(entries, value);
      else if (key.text === '__proto__') this.report(place, '__proto__ cannot be a key.', 'Choose another name.');
      else if (ownLines.has(key.text)) {
        const message = `Duplicate key ${showValue(key.text)}: it is already on line ${ownLines.get(key.text)}.`;
        this.report(place, message, 'Remove or rename one of them.');
      } else {
        ownLines.set(key.text, place.line);
        entries.set(key.text, value);
      }
    }
    return entries;
  }

  private inherit(entries: Map<string, Node>, merged: Node): void {
    for (const source of merged.kind === 'list' ? merged.items : [merged]) {
      if (source.kind !== 'map') this.report(merged.place, '"<<" merges only maps.', 'Give it the alias of a map.');
      else for (const [key, node] of source.entries) if (!entries.has(key)) entries.set(key, node);
    }
  }
}

/** Adds to `problems` what leaves the rest readable, such as a duplicate key, and throws for what does not. */
export function parseYaml(text: string, origin: Origin, problems: Problem[]): Node {
  const reader = new Reader(origin, problems);
  const document = parseDocument(text, { ...YAML_OPTIONS, lineCounter: reader.lines });
  // An unquoted `!src/**` is an unknown tag on an empty value, of which YAML only warns.
  const errors = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  const [first] = errors.sort((a, b) => a.pos[0] - b.pos[0]);
  if (first) {
    // What follows a syntax error is mostly its echo.
    const cause = first.code === 'MULTIPLE_DOCS' ? 'there is more than one document' : first.message;
    const place = reader.placeAt(first.pos[0]);
    const remedy = invisibleCause(text, place.line) ?? REMEDIES[first.code] ?? QUOTE_IT;
    reader.stop(place, `This is not valid YAML: ${cause}.`, remedy);
  }
  const { contents } = document;
  return contents ? reader.read(contents, reader.placeAt(contents.range[0]), 0) : nodeOf(null, reader.placeAt(0));
}
