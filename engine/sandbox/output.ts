import { closeSync, openSync, writeFileSync } from 'node:fs';
import type { Redactor } from '../base/redactor.js';

/** One stream of one command: redacted, capped to its head and tail, and written to a file as it comes. */
export class Output {
  /** Bytes dropped from the middle. */
  cut = 0;
  readonly #redaction: ReturnType<Redactor['stream']>;
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #headRoom: number;
  #tailBytes = 0;
  #fd: number | null = null;
  #failure: unknown = null;

  constructor(
    redactor: Redactor,
    private readonly limit: number,
    private readonly file?: string,
  ) {
    this.#redaction = redactor.stream();
    this.#headRoom = limit / 2;
  }

  push(chunk: Buffer): void {
    this.#keep(this.#redaction.push(chunk));
  }

  /** The kept text. Throws if the file could not be written. */
  end(): string {
    this.#keep(this.#redaction.end());
    let tail = Buffer.concat(this.#tail);
    const excess = Math.max(0, tail.length - this.limit / 2);
    this.cut += excess;
    if (this.cut > 0) tail = Buffer.concat([Buffer.from(`\n[${this.cut} bytes cut]\n`), tail.subarray(excess)]);
    this.#write(tail);
    if (this.#fd !== null) closeSync(this.#fd);
    if (this.#failure) throw this.#failure;
    return Buffer.concat([...this.#head, tail]).toString();
  }

  #keep(data: Buffer): void {
    const head = data.subarray(0, this.#headRoom);
    if (head.length > 0) this.#head.push(head);
    this.#headRoom -= head.length;
    this.#write(head);
    if (head.length === data.length) return;
    this.#tail.push(data.subarray(head.length));
    this.#tailBytes += data.length - head.length;
    while (this.#tailBytes - (this.#tail[0]?.length ?? 0) >= this.limit / 2) {
      const dropped = this.#tail.shift()?.length ?? 0;
      this.#tailBytes -= dropped;
      this.cut += dropped;
    }
  }

  #write(data: Buffer): void {
    if (this.file === undefined || data.length === 0 || this.#failure) return;
    try {
      this.#fd ??= openSync(this.file, 'a');
      writeFileSync(this.#fd, data);
    } catch (error) {
      this.#failure = error;
    }
  }
}
