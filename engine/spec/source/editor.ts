import { isAlias, isMap, isScalar, type Pair, type ParsedNode, parseDocument, type YAMLMap } from 'yaml';
import { YAML_OPTIONS } from './parse.js';

export type Entry = Pair<ParsedNode, ParsedNode | null>;
type Range = readonly [number, number, ...number[]];
type Values = Record<string, string>;

export const keyOf = ({ key }: Entry): string => (isScalar(key) ? key.source : '');

/** Changes YAML by splicing its text, so that every other byte stays: comments, layout, line ends and a BOM. */
export class Editor {
  readonly root: YAMLMap.Parsed;
  private readonly edits = new Map<string, { start: number; end: number; text: string }>();
  private readonly newline: string;

  constructor(private readonly text: string) {
    this.root = parseDocument(text, YAML_OPTIONS).contents as YAMLMap.Parsed;
    this.newline = text.includes('\r\n') ? '\r\n' : '\n';
  }

  result(): string {
    const edits = [...this.edits.values()].sort((a, b) => a.start - b.start || a.end - b.end);
    const pieces = edits.map(({ start, text }, index) => this.text.slice(edits[index - 1]?.end ?? 0, start) + text);
    return pieces.join('') + this.text.slice(edits.at(-1)?.end ?? 0);
  }

  /** Replaces a scalar or an alias, in the quotes that it had. */
  replace([start, end]: Range, value: string): void {
    const old = this.text.slice(start, end).trimEnd();
    const quote = /^["']/.exec(old)?.[0];
    this.splice(start, start + old.length, quote ? `${quote}${value}${quote}` : this.scalar(value));
  }

  /** Sets the text value of an entry. */
  set(entry: Entry, value: string): void {
    if (isBlank(entry)) this.fill(entry, this.scalar(value));
    else this.replace((entry.value as ParsedNode).range, value);
  }

  /** Adds entries to the map at `key` in `parent`, which may be absent, empty or an alias. */
  extend(parent: YAMLMap.Parsed, key: string, values: Values): void {
    const entry = parent.items.find((item) => keyOf(item) === key);
    const lines = Object.entries(values).map(([name, value]) => `${this.scalar(name)}: ${this.scalar(value)}`);
    const inline = `{ ${lines.join(', ')} }`;
    const nested = lines.map((line) => `  ${line}`);
    const value = entry?.value;

    if (!entry) this.append(parent, parent.flow ? [`${this.scalar(key)}: ${inline}`] : [`${key}:`, ...nested]);
    else if (isMap(value) && value.items.length > 0) this.append(value, lines);
    else if (isAlias(value))
      this.splice(value.range[0], value.range[1], `{ <<: *${value.source}, ${lines.join(', ')} }`);
    else if (parent.flow) this.fill(entry, inline);
    else {
      this.fill(entry, '');
      this.addLines(value?.range[1] ?? entry.key.range[1], parent, nested);
    }
  }

  private append(map: YAMLMap.Parsed, lines: string[]): void {
    const last = map.items.at(-1) as Entry;
    const end = (last.value ?? last.key).range[1];
    if (map.flow) this.splice(end, end, lines.map((line) => `, ${line}`).join(''));
    else this.addLines(end, map, lines);
  }

  /** Adds lines below the one that holds `offset`, indented as the keys of `map` are. */
  private addLines(offset: number, map: YAMLMap.Parsed, lines: string[]): void {
    const firstKey = (map.items[0] as Entry).key.range[0];
    const indent = /^ */.exec(this.text.slice(this.text.lastIndexOf('\n', firstKey) + 1, firstKey))?.[0];
    const block = lines.map((line) => `${indent}${line}`).join(this.newline);
    const next = this.text.indexOf('\n', offset - 1) + 1;
    if (next > 0) this.splice(next, next, block + this.newline);
    else this.splice(this.text.length, this.text.length, this.newline + block);
  }

  /** Puts `yaml` in place of whatever follows an entry's key. */
  private fill(entry: Entry, yaml: string): void {
    const keyEnd = entry.key.range[1];
    const colon = entry.value === null ? keyEnd : this.text.indexOf(':', keyEnd) + 1;
    const end = isBlank(entry) ? colon : (entry.value as ParsedNode).range[1];
    this.splice(keyEnd, end, `: ${yaml}`.trimEnd());
  }

  /** Quoted if YAML would take it for anything but text, or if the file is JSON. */
  private scalar(text: string): string {
    const isPlain = /^[\w./][\w./@+-]*$/.test(text) && !/^([\d.]+(e\d+)?|true|false|null)$/i.test(text);
    return isPlain && !this.root.flow ? text : JSON.stringify(text);
  }

  /** Aliases lead to one place more than once, and it is changed once. */
  private splice(start: number, end: number, text: string): void {
    this.edits.set(start === end ? `${start}+${text}` : `${start}`, { start, end, text });
  }
}

const isBlank = ({ value }: Entry) => value === null || value.range[0] === value.range[1];
