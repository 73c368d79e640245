import { basename, dirname, resolve } from 'node:path';
import { plainKey } from './source/input-keys.js';
import { childOf, type Node } from './source/node.js';

/** A file that the study names. */
export interface Reference {
  absolute: string;
  /** Its path under `$TRIAL_INPUTS`. */
  key: string;
  /** The key of the input that pins it: its own, or a folder's. Null if there is none. */
  pinnedBy: string | null;
}

/** Finds the input behind each path that a study names. */
export class InputTable {
  /** Input key -> absolute path. */
  readonly sources: Record<string, string> = {};
  private readonly keys = new Map<string, string>();

  constructor(root: Node) {
    const inputs = childOf(root, 'inputs');
    for (const [key, { input }] of inputs?.kind === 'map' ? inputs.entries : []) {
      if (!input) continue;
      this.sources[key] = input.absolute;
      this.keys.set(input.absolute, key);
    }
  }

  find(written: string, dir: string): Reference {
    const absolute = resolve(dir, written);
    const below: string[] = [];
    for (let path = absolute; path !== dirname(path); path = dirname(path)) {
      const key = this.keys.get(path);
      if (key !== undefined) return { absolute, key: [key, ...below].join('/'), pinnedBy: key };
      below.unshift(basename(path));
    }
    return { absolute, key: plainKey(written), pinnedBy: null };
  }
}
