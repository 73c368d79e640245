import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin, readIfPresent } from '../../base/files.js';
import { record, text } from '../cli/fields.js';
import { JsonLines } from '../json-lines.js';

/** In the private home. */
export const CODEX_HOME = '.codex';

const CHUNK = 1 << 22;
const LONGEST_FILE = 1 << 30;

/** sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl. A link that leads out of the home is not followed. */
function rolloutsIn(home: string, folder = join(home, CODEX_HOME, 'sessions'), depth = 3): string[] {
  try {
    if (!isWithin(realpathSync(home), realpathSync(folder))) return [];
    return readdirSync(folder).flatMap((name) => {
      if (depth > 0) return /^\d+$/.test(name) ? rolloutsIn(home, join(folder, name), depth - 1) : [];
      return /^rollout-.*\.jsonl$/.test(name) ? [join(folder, name)] : [];
    });
  } catch {
    return [];
  }
}

export interface Entry {
  type: string | undefined;
  payload: Record<string, unknown>;
  /** Whether it belongs to this thread, and not to one of its sub-agents. */
  isOf(thread: string | undefined): boolean;
}

/**
 * Follows codex's own records, one file for each thread, from where they ended when the turn began. They have what
 * stdout lacks: working directories, sub-agents and each request's usage. The agent can write to them.
 */
export class Rollouts {
  readonly #files = new Map<string, { offset: number; lines: JsonLines }>();

  constructor(
    private readonly home: string,
    private readonly onEntry: (entry: Entry) => void,
  ) {
    for (const file of rolloutsIn(home)) this.#follow(file).offset = readIfPresent(file, 0)?.size ?? 0;
  }

  read(): void {
    for (const file of rolloutsIn(this.home)) {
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
    const isOf = (thread: string | undefined) => thread !== undefined && file.includes(thread);
    const lines = new JsonLines((line) => {
      const payload = record(line.payload);
      // A forked thread starts with a copy of its parent's entries.
      if (payload.thread_id !== undefined && !isOf(text(payload.thread_id))) return;
      this.onEntry({ type: text(payload.type) ?? text(line.type), payload, isOf });
    });
    const place = { offset: 0, lines };
    this.#files.set(file, place);
    return place;
  }
}
