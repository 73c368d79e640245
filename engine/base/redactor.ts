import { isRecord } from './json.js';

const MARK = '[redacted]';
/** Anything shorter would match ordinary text. */
const SHORTEST = 4;

/** A secret of this length is not one of our own words by chance. */
export const DISTINCTIVE = 12;

/** The fields that hold what an agent, a command or a repository wrote. A name with a dot includes its parent's. */
const FOREIGN_FIELDS = new Set(
  [
    ['reply', 'text', 'command', 'output', 'paths', 'cwd', 'host', 'target', 'identity.path'],
    ['changed', 'protected', 'subject', 'notes', 'unappliable', 'item', 'marks.evidence', 'findings.file'],
    [
      'message',
      'failing.place',
      'tests.place',
      'failing.id',
      'tests.id',
      'tests.name',
      'tests.suite',
      'obstacle.detail',
    ],
    ['buildError', 'unloaded', 'leftOut.names', 'leftOut.detail'],
  ].flat(),
);
const NO_FIELDS = new Set<string>();
/** Folders of the engine's making. They must stay as they are to be found again. */
const OWN_PATHS = new Set(['dir', 'scratch']);

const XML_ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** A secret as it is, and as JSON, XML, a URL and base64 would carry it. */
const spellings = (secret: string): string[] => [
  secret,
  JSON.stringify(secret).slice(1, -1),
  secret.replace(/[&<>"]/g, (character) => XML_ESCAPES[character] ?? character),
  encodeURIComponent(secret),
  Buffer.from(secret)
    .toString('base64')
    .slice(0, Math.floor(Buffer.byteLength(secret) / 3) * 4),
];

export const escapePattern = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

const formsOf = (secrets: string[]): string[] =>
  [...new Set(secrets.flatMap(spellings).map((form) => Buffer.from(form).toString('latin1')))].sort(
    (a, b) => b.length - a.length,
  );

const patternOf = (forms: string[]): RegExp | null =>
  forms.length > 0 ? new RegExp(forms.map(escapePattern).join('|'), 'g') : null;

const replaced = (text: string, pattern: RegExp | null): string =>
  pattern ? Buffer.from(Buffer.from(text).toString('latin1').replace(pattern, MARK), 'latin1').toString() : text;

/** Replaces secret values. It matches bytes, as latin1, so that output in any encoding passes unharmed. */
export class Redactor {
  secrets: string[] = [];
  #forms: string[] = [];
  #pattern: RegExp | null = null;
  #long: RegExp | null = null;

  /** A redactor for another thread, which can be sent only the secrets. */
  static of(secrets: string[]): Redactor {
    const redactor = new Redactor();
    redactor.secrets = secrets;
    redactor.#compile();
    return redactor;
  }

  add(secret: string | undefined): void {
    if (secret === undefined || secret.length < SHORTEST || this.secrets.includes(secret)) return;
    this.secrets.push(secret);
    this.#compile();
  }

  /** Redacts a short-lived secret while `task` runs, so that a long run does not pile them up. */
  async during<T>(secret: string, task: () => Promise<T>): Promise<T> {
    this.add(secret);
    try {
      return await task();
    } finally {
      this.secrets = this.secrets.filter((known) => known !== secret);
      this.#compile();
    }
  }

  #compile(): void {
    this.#forms = formsOf(this.secrets);
    this.#pattern = patternOf(this.#forms);
    this.#long = patternOf(formsOf(this.secrets.filter(({ length }) => length >= DISTINCTIVE)));
  }

  bytes(data: Buffer): Buffer {
    return this.#pattern ? Buffer.from(data.toString('latin1').replace(this.#pattern, MARK), 'latin1') : data;
  }

  text(text: string): string {
    return replaced(text, this.#pattern);
  }

  /**
   * Redacts a receipt's data, or an event of a transcript. Fields that hold foreign text lose every secret. Other fields
   * and the keys lose only the long ones, since a short one, such as `pass`, may be a part of our own words.
   */
  json<T>(value: T): T {
    return this.#pattern ? (this.#walk(value, FOREIGN_FIELDS) as T) : value;
  }

  /** Redacts only the long secrets. What is left can still be compared with the names in a study. */
  distinctive<T>(value: T): T {
    return this.#long ? (this.#walk(value, NO_FIELDS) as T) : value;
  }

  /** `name` is the field that holds `value`. */
  #walk(value: unknown, foreignFields: Set<string>, foreign = false, name = ''): unknown {
    const redact = (text: string) => replaced(text, foreign ? this.#pattern : this.#long);
    if (typeof value === 'string') return redact(value);
    if (Array.isArray(value)) return value.map((item) => this.#walk(item, foreignFields, foreign, name));
    if (!isRecord(value)) return value;
    const fields = Object.entries(value).map(([key, item]) => {
      const isForeign = foreign || foreignFields.has(key) || foreignFields.has(`${name}.${key}`);
      const isOwnPath = !isForeign && (OWN_PATHS.has(key) || (key === 'path' && 'sha256' in value));
      return [redact(key), isOwnPath ? item : this.#walk(item, foreignFields, isForeign, key)];
    });
    return Object.fromEntries(fields);
  }

  /** Redacts across chunk boundaries, by holding back an ending that could be the start of a secret. */
  stream(): { push(chunk: Buffer): Buffer; end(): Buffer } {
    let held = '';
    return {
      push: (chunk) => {
        if (!this.#pattern && held === '') return chunk;
        const text = held + chunk.toString('latin1');
        const safe = this.#pattern ? this.#safeLength(text, this.#pattern) : text.length;
        held = text.slice(safe);
        return this.bytes(Buffer.from(text.slice(0, safe), 'latin1'));
      },
      end: () => this.bytes(Buffer.from(held, 'latin1')),
    };
  }

  #safeLength(text: string, pattern: RegExp): number {
    let safe = Math.max(0, text.length - (this.#forms[0]?.length ?? 0));
    const opensSecret = (rest: string) => this.#forms.some((form) => form.startsWith(rest));
    while (safe < text.length && !opensSecret(text.slice(safe))) safe += 1;
    for (const { index, 0: found } of text.matchAll(pattern)) {
      if (index < safe && index + found.length > safe) return index;
    }
    return safe;
  }
}
