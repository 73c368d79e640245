import { isRecord, parseJson } from '../base/json.js';
import { LIMITS } from '../base/limits.js';

/** Splits a byte stream into JSON objects, one a line. Any other line, or an overlong one, is counted and dropped. */
export class JsonLines {
  dropped = 0;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(private readonly onObject: (value: Record<string, unknown>) => void) {}

  push(chunk: Buffer): void {
    let rest = chunk;
    for (let end = rest.indexOf(10); end >= 0; end = rest.indexOf(10)) {
      this.#add(rest.subarray(0, end));
      this.end();
      rest = rest.subarray(end + 1);
    }
    this.#add(rest);
  }

  /** Takes a last line that has no newline. */
  end(): void {
    const tooLong = this.#bytes > LIMITS.lineBytes;
    const line = Buffer.concat(this.#parts).toString().trim();
    this.#parts = [];
    this.#bytes = 0;
    const value = line.startsWith('{') ? parseJson(line) : undefined;
    if (isRecord(value)) this.onObject(value);
    else if (tooLong || line !== '') this.dropped += 1;
  }

  #add(part: Buffer): void {
    this.#bytes += part.length;
    if (this.#bytes > LIMITS.lineBytes) this.#parts = [];
    else this.#parts.push(part);
  }
}
