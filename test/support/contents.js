import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { digestFile } from '../../engine/base/digest.js';

/** Every path under a folder, `.git` included, with its mode, time of change and digest. */
export function contentsOf(dir) {
  const describe = (path) => {
    const stats = lstatSync(join(dir, path));
    return [path, [stats.mode, stats.mtimeMs, stats.isFile() ? digestFile(join(dir, path)) : null]];
  };
  return Object.fromEntries(readdirSync(dir, { recursive: true }).map(describe));
}
