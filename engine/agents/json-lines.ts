import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin, readIfPresent } from '../base/files.js';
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

const CHUNK = 1 << 20;

/** The JSON lines of a file that grows, from `offset` on. */
export class JsonLinesFile extends JsonLines {
  constructor(
    private readonly file: string,
    private readonly limit: number,
    onObject: (value: Record<string, unknown>) => void,
    private offset = 0,
  ) {
    super(onObject);
  }

  /** Takes what was added since the last time. */
  read(): void {
    while (!this.isCut) {
      const data = readIfPresent(this.file, CHUNK, this.offset)?.data;
      if (!data?.length) return;
      this.offset += data.length;
      this.push(data);
    }
  }

  /** The rest of a file that has passed the limit is never read. */
  get isCut(): boolean {
    return this.offset >= this.limit;
  }
}

const LONGEST_FILE = 1 << 30;
const DEEPEST = 3;

/** No link is followed out of the home. */
function filesIn(home: string, folder: string, depth = DEEPEST): string[] {
  try {
    if (!isWithin(realpathSync(home), realpathSync(folder))) return [];
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return depth > 0 ? filesIn(home, path, depth - 1) : [];
      return path.endsWith('.jsonl') ? [path] : [];
    });
  } catch {
    return [];
  }
}

/**
 * Follows the JSON lines that a CLI keeps in a folder of the private home, from where they ended when the turn began.
 * They have what stdout lacks, such as sub-agents and each request's usage. But the agent can write to them.
 * The returned function passes on the lines that are new.
 */
export function followRecords(
  home: string,
  folder: string,
  onLine: (line: Record<string, unknown>, file: string) => void,
): () => void {
  const list = () => filesIn(home, join(home, folder));
  const follow = (file: string, offset = 0) =>
    new JsonLinesFile(file, LONGEST_FILE, (line) => onLine(line, file), offset);
  const followed = new Map(list().map((file) => [file, follow(file, readIfPresent(file, 0)?.size)]));
  return () => {
    for (const file of list()) {
      if (!followed.has(file)) followed.set(file, follow(file));
      followed.get(file)?.read();
    }
  };
}
