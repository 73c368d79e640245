import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin, readIfPresent } from '../../base/files.js';
import { JsonLines } from '../json-lines.js';

const CHUNK = 1 << 22;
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
 */
export class Records {
  readonly #files = new Map<string, { offset: number; lines: JsonLines }>();
  readonly #list: () => string[];

  constructor(
    home: string,
    folder: string,
    private readonly onLine: (line: Record<string, unknown>, file: string) => void,
  ) {
    this.#list = () => filesIn(home, join(home, folder));
    for (const file of this.#list()) this.#follow(file).offset = readIfPresent(file, 0)?.size ?? 0;
  }

  read(): void {
    for (const file of this.#list()) {
      const place = this.#files.get(file) ?? this.#follow(file);
      while (place.offset < LONGEST_FILE) {
        const data = readIfPresent(file, CHUNK, place.offset)?.data;
        if (!data?.length) break;
        place.offset += data.length;
        place.lines.push(data);
      }
    }
  }

  #follow(file: string) {
    const place = { offset: 0, lines: new JsonLines((line) => this.onLine(line, file)) };
    this.#files.set(file, place);
    return place;
  }
}
