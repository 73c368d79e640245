import { basename, resolve } from 'node:path';
import { isWithin } from '../base/files.js';

/** The folders around an agent, by the paths that it saw. */
export interface Places {
  workspace: string;
  home: string;
  /** The home was not made for this attempt, so what lies in it is foreign too. */
  sharedHome?: true;
  /** What it may read: its own folders, the toolchain and the mounts. */
  allowed: string[];
  /** The repositories, the study, the root and the work folder. */
  hidden: string[];
}

const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib64',
  '/etc',
  '/dev',
  '/proc',
  '/sys',
  '/tmp',
  '/var/tmp',
  '/var/folders',
];
/** A word like `/api/users` or `/^import/` is seldom a path. One under these folders is. */
const USER_FOLDERS = [
  'home',
  'root',
  'Users',
  'var',
  'mnt',
  'media',
  'srv',
  'opt',
  'data',
  'run',
  'Volumes',
  'private',
];
const LISTS_FOLDERS = ['find', 'ls', 'du', 'tree', 'cd', 'fd', 'rg', 'grep'];
const ONLY_PRINTS = ['echo', 'printf'];
const OTHER_PROCESS = /^\/proc\/(?:\d+|\*)\/(?:root|cwd|environ|fd)/;

const depthIn = (folders: string[], path: string): number =>
  Math.max(-1, ...folders.filter((folder) => isWithin(folder, path)).map((folder) => folder.length));

/** The deepest rule wins, so a repository under /tmp is foreign and a workspace in the work folder is not. */
export function isForeign(path: string, { workspace, home, sharedHome, allowed, hidden }: Places): boolean {
  if (OTHER_PROCESS.test(path)) return true;
  const own = depthIn([workspace, ...(sharedHome ? [] : [home]), ...allowed], path);
  if (own >= 0 && own >= depthIn(hidden, path)) return false;
  const system = depthIn(SYSTEM, path);
  return system < 0 || depthIn(hidden, path) > system;
}

/** No real path is longer, and a chain of `cd` commands must not make each next one slower. */
const LONGEST_PATH = 4096;

export const resolveWord = (word: string, cwd: string, home: string): string =>
  resolve(cwd, word.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/|$)/, home)).slice(0, LONGEST_PATH);

/** The foreign paths that one simple command names. */
export function foreignPaths([program = '', ...args]: string[], cwd: string, places: Places): string[] {
  const name = basename(program);
  if (ONLY_PRINTS.includes(name)) return [];
  const tops = [...USER_FOLDERS, ...places.hidden.map((path) => path.split('/')[1])];
  // In `grep ../lib src` the first word is a pattern.
  const pattern = /^(?:e?grep|rg|sed)$/.test(name) && args.find((arg) => !arg.startsWith('-'));
  const looksLikePath = (word: string) => {
    if (/\s/.test(word) || (word.includes('$') && !/^\$\{?HOME/.test(word))) return false;
    if (places.sharedHome && /^(?:~|\$\{?HOME\}?)\//.test(word)) return true;
    if (word === '/') return LISTS_FOLDERS.includes(name);
    if (word.startsWith('/')) return tops.includes(word.split('/')[1]) || OTHER_PROCESS.test(word);
    return /(?:^|\/)\.\.(?:\/|$)/.test(word) && word !== pattern;
  };
  const words = [program, ...args].map((word) => word.replace(/^(?:--?[\w-]+|\w+)=|^file:\/\//, ''));
  // A hidden path also counts inside a longer word, such as a program given to `node -e`.
  const embedded = args
    .flatMap((word) => word.match(/(?<![\w.$}~-])\/[\w./@+-]+/g) ?? [])
    .filter((path) => depthIn(places.hidden, path) >= 0);
  const paths = [...words.filter(looksLikePath), ...embedded].map((word) => resolveWord(word, cwd, places.home));
  return [...new Set(paths)].filter((path) => isForeign(path, places));
}
