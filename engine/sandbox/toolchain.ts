import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isWithin } from '../base/files.js';
import { CERTIFICATE_VARIABLES, fromHost, toolchainHomes } from './environment.js';
import { pathFolders } from './programs.js';

/** A folder with one of these is one installation from top to bottom: a venv, conda, a JDK, Go, Homebrew. */
const SELF_CONTAINED = ['pyvenv.cfg', 'conda-meta', 'release', 'pkg/tool', 'Cellar'];
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include', 'share'];

/** The folders that programs in `bin` need. */
function installationOf(bin: string): string[] {
  const prefix = dirname(bin);
  const personal = isWithin(prefix, homedir()) || prefix === join(homedir(), '.local');
  if (basename(bin) !== 'bin' || personal) return [bin];
  if (SELF_CONTAINED.some((name) => existsSync(join(prefix, name)))) return [prefix];
  return [bin, ...BESIDE_BIN.map((name) => join(prefix, name))];
}

/** What PATH and the version managers point to, and the Node that runs the engine. */
export function toolchainFolders(): string[] {
  // `npm run` adds these, and a package in them may hold the answer.
  const bins = [...pathFolders(), dirname(process.execPath)].filter((folder) => !folder.includes('/node_modules/'));
  const settings = Object.values({ ...toolchainHomes(), ...fromHost(CERTIFICATE_VARIABLES) });
  const stores = ['/nix/store', '/gnu/store'];
  return [...bins.flatMap(installationOf), ...settings, ...stores].filter(
    (path) => path.startsWith('/') && existsSync(path),
  );
}

/** What must be mounted for one program to run, wherever its package manager put it. */
export function foldersOfProgram(file: string): string[] {
  const real = realpathSync(file);
  const packages = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
  return [packages ?? real];
}
