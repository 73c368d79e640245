import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function findPackage(dir: string): string {
  return existsSync(join(dir, 'package.json')) || dirname(dir) === dir ? dir : findPackage(dirname(dir));
}

const packageDir = findPackage(dirname(fileURLToPath(import.meta.url)));

/** A file that ships with the engine, whether it runs from source or from a bundle. */
export const packageFile = (...parts: string[]): string => join(packageDir, ...parts);

export const engineVersion = (): string => JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version;
