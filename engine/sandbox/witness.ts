import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const DEEPEST = 3;
const FOLDERS_TRIED = 8;

/** A file at or under `path` that `wanted` accepts. A proof looks for it where nothing may be planted. */
export function findWitness(path: string, wanted: (file: string) => boolean, depth = 0): string | undefined {
  try {
    if (statSync(path).isFile()) return wanted(path) ? path : undefined;
    const entries = readdirSync(path, { withFileTypes: true });
    const file = entries.find((entry) => entry.isFile() && wanted(join(path, entry.name)));
    if (file) return join(path, file.name);
    for (const folder of entries.filter((entry) => entry.isDirectory() && depth < DEEPEST).slice(0, FOLDERS_TRIED)) {
      const found = findWitness(join(path, folder.name), wanted, depth + 1);
      if (found) return found;
    }
  } catch {
    // What the engine cannot read, a sandbox cannot either.
  }
  return undefined;
}
