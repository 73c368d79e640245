import { existsSync, lstatSync, mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isWithin } from '../base/files.js';

/** The folders of one session. */
export interface Folders {
  workspace: string;
  home: string;
  tmp: string;
  /** Holds `state`, `out`, the event file and a check's report. */
  own: string;
  inputs: string;
  tools: string | null;
}

/** Where a sandbox shows them: the same for every setup, trial and check, and naming none of them. */
export const NEUTRAL = {
  workspace: '/workspace',
  home: '/trial/home',
  tmp: '/tmp',
  own: '/trial/own',
  inputs: '/trial/inputs',
  tools: '/trial/tools',
} satisfies Folders;

/** Commands run as this user whoever runs the engine, since several programs refuse to run as root. */
export const SANDBOX_UID = 1000;

export const workspaceIn = (dir: string): string => join(dir, 'workspace');
export const homeIn = (dir: string): string => join(dir, 'home');

export function makeFolders(dir: string, given: Pick<Folders, 'inputs'> & Partial<Folders>): Folders {
  const folders = {
    workspace: given.workspace ?? workspaceIn(dir),
    home: given.home ?? homeIn(dir),
    tmp: join(dir, 'tmp'),
    own: join(dir, 'own'),
    inputs: given.inputs,
    tools: given.tools ?? null,
  };
  for (const folder of [folders.workspace, folders.home, folders.tmp, folders.own])
    mkdirSync(folder, { recursive: true });
  for (const folder of ['state', 'out'].map((name) => join(folders.own, name))) {
    try {
      if (!existsSync(folder)) mkdirSync(folder);
    } catch {
      // In a session that is reopened, a command may have put something else there.
    }
  }
  return folders;
}

/** Makes a folder in one that an agent has written to. It gives false if `path` is elsewhere, or past a link or a file. */
export function makeFolderWithin(root: string, path: string): boolean {
  if (!isWithin(root, path)) return false;
  let folder = root;
  for (const name of relative(root, path).split('/')) {
    folder = join(folder, name);
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (!stats) mkdirSync(folder);
    else if (!stats.isDirectory()) return false;
  }
  return true;
}
