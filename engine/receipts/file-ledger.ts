import type { Receipt } from './receipt.js';

/** The digest that each file should have now. A later receipt replaces an earlier one's. */
export class FileLedger {
  readonly files = new Map<string, { sha256: string; seq: number }>();
  readonly #ofHold = new Map<string, string[]>();

  take({ type, files, seq, cell, arm, repeat, attempt, data }: Receipt): void {
    const key = JSON.stringify([cell, arm, repeat, attempt]);
    for (const [path, sha256] of Object.entries(files)) this.files.set(path, { sha256, seq });
    if (type === 'worked' && (data.ending.status === 'hold' || data.paused)) this.#ofHold.set(key, []);
    if (type === 'worked' || type === 'captured') this.#ofHold.get(key)?.push(...Object.keys(files));
    if (type !== 'reopened') return;
    // What a hold or a pause saved is written again as the attempt goes on.
    for (const path of this.#ofHold.get(key) ?? []) this.files.delete(path);
    this.#ofHold.delete(key);
  }
}
