import { constants } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { isFile, mayAccess } from '../base/files.js';

export const pathFolders = (path = process.env.PATH ?? ''): string[] => [
  ...new Set(path.split(delimiter).filter((folder) => isAbsolute(folder))),
];

/** Where PATH finds a program, or null. */
export function findProgram(name: string, path?: string): string | null {
  const files = pathFolders(path).map((folder) => join(folder, name));
  return files.find((file) => isFile(file) && mayAccess(file, constants.X_OK)) ?? null;
}

/** A program of the system, even if the user's PATH lacks it. If it is not installed, starting it says so. */
export const findSystemProgram = (name: string): string =>
  findProgram(name, `/usr/bin:/bin:${process.env.PATH}`) ?? `/usr/bin/${name}`;
