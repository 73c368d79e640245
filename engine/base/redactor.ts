import { isRecord } from './json.js';

const MARK = '[redacted]';
/** Anything shorter would match ordinary text. */
const SHORTEST = 4;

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

/** Replaces secret values. It matches bytes, as latin1, so that output in any encoding passes unharmed. */
export class Redactor {
  secrets: string[] = [];
  #forms: string[] = [];
  #pattern: RegExp | null = null;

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
    const forms = this.secrets.flatMap(spellings).map((form) => Buffer.from(form).toString('latin1'));
    this.#forms = [...new Set(forms)].sort((a, b) => b.length - a.length);
    this.#pattern = forms.length > 0 ? new RegExp(this.#forms.map(escapePattern).join('|'), 'g') : null;
  }

  bytes(data: Buffer): Buffer {
    return this.#pattern ? Buffer.from(data.toString('latin1').replace(this.#pattern, MARK), 'latin1') : data;
  }

  text(text: string): string {
    return this.#pattern ? this.bytes(Buffer.from(text)).toString() : text;
  }

  /** Redacts every string in a JSON value, keys included. */
  json<T>(value: T): T {
    if (!this.#pattern || value === undefined) return value;
    return JSON.parse(JSON.stringify(value), (_key, inner) => {
      if (typeof inner === 'string') return this.text(inner);
      if (!isRecord(inner)) return inner;
      return Object.fromEntries(Object.entries(inner).map(([key, item]) => [this.text(key), item]));
    });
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
