import { existsSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { isFile, isWithin } from '../base/files.js';
import { orNull } from '../base/refusal.js';
import { CERTIFICATE_VARIABLES, fromHost, toolchainHomes } from './environment.js';
import { pathFolders } from './programs.js';

/** A folder with one of these is one installation from top to bottom: a venv, conda, a JDK, Go, Homebrew. */
const SELF_CONTAINED = ['pyvenv.cfg', 'conda-meta', 'release', 'pkg/tool', 'Cellar'];
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include', 'share'];
const NODE_MODULES = /^.*?\/node_modules(?=\/)/;
const LONGEST_CHAIN = 8;

/** A folder that cannot be read has none. */
const entriesOf = (folder: string) => orNull(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/** The folders that programs in `bin` need. */
function installationOf(bin: string): string[] {
  const prefix = dirname(bin);
  const personal = isWithin(prefix, homedir()) || prefix === join(homedir(), '.local');
  if (basename(bin) !== 'bin' || personal) return [bin];
  if (SELF_CONTAINED.some((name) => existsSync(join(prefix, name)))) return [prefix];
  // pnpm's scripts start programs in `global`, which links to these parts of its store.
  const stores = entriesOf(join(prefix, 'store')).map(({ name }) => join(prefix, 'store', name, 'links'));
  const ofPnpm = stores.length > 0 ? [join(prefix, 'global'), ...stores] : [];
  return [bin, ...BESIDE_BIN.map((name) => join(prefix, name)), ...ofPnpm];
}

/**
 * What the program that a link leads to needs. pipx and uv link to a script in a venv, whose Python is a link to another
 * installation, so the links are followed one by one.
 */
function behindLink(link: string, hops = 0): string[] {
  const target = orNull(() => resolve(dirname(link), readlinkSync(link)));
  if (target === null || hops > LONGEST_CHAIN || !isFile(target)) return [];
  const bin = dirname(target);
  const packages = NODE_MODULES.exec(target)?.[0];
  const own = packages ? [packages] : basename(bin) === 'bin' ? installationOf(bin) : [target];
  const isVenv = existsSync(join(bin, '../pyvenv.cfg')) && bin !== dirname(link);
  // All of pipx's venvs get pip and setuptools from one more.
  const shared = isVenv && basename(resolve(bin, '../..')) === 'venvs' ? [resolve(bin, '../../../shared')] : [];
  const python = isVenv ? behindLink(join(bin, 'python'), hops + 1) : [];
  return [...own, ...shared, ...python, ...behindLink(target, hops + 1)];
}

/** The system's own folders hold thousands of links, which all stay within the system. */
const linkedFrom = (bin: string): string[] =>
  /^(\/usr)?\/s?bin$/.test(bin)
    ? []
    : entriesOf(bin).flatMap((entry) => (entry.isSymbolicLink() ? behindLink(join(bin, entry.name)) : []));

/** What PATH and the version managers point to, and the Node that runs the engine. */
export function toolchainFolders(): string[] {
  // `npm run` adds these, and a package in them may hold the answer.
  const bins = [...pathFolders(), dirname(process.execPath)].filter((folder) => !folder.includes('/node_modules/'));
  const settings = Object.values({ ...toolchainHomes(), ...fromHost(CERTIFICATE_VARIABLES) });
  const stores = ['/nix/store', '/gnu/store'];
  const paths = new Set([...bins.flatMap(installationOf), ...bins.flatMap(linkedFrom), ...settings, ...stores]);
  return [...paths].filter((path) => path.startsWith('/') && existsSync(path));
}

/** What must be mounted for one program to run, wherever its package manager put it. */
export function foldersOfProgram(file: string): string[] {
  const real = realpathSync(file);
  return [NODE_MODULES.exec(real)?.[0] ?? real];
}
