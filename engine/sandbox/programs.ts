import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

export const pathFolders = (path = process.env.PATH ?? ''): string[] => [
  ...new Set(path.split(delimiter).filter((folder) => isAbsolute(folder))),
];

/** Where PATH finds a program, or null. */
export function findProgram(name: string, path?: string): string | null {
  for (const folder of pathFolders(path)) {
    const file = join(folder, name);
    try {
      accessSync(file, constants.X_OK);
      if (statSync(file).isFile()) return file;
    } catch {
      // Not in this folder.
    }
  }
  return null;
}

/** A program of the system, even if the user's PATH lacks it. If it is not installed, starting it says so. */
export const findSystemProgram = (name: string): string =>
  findProgram(name, `/usr/bin:/bin:${process.env.PATH}`) ?? `/usr/bin/${name}`;
