import { type SimpleGit, simpleGit } from 'simple-git';
import { asLines, git, gitEnvironment } from '../../git/run.js';
import type { Source } from '../../git/source.js';
import type { ChangedPath } from './types.js';

export interface Logged {
  id: string;
  parents: string[];
  /** The committer's, in ISO form. */
  date: string;
  message: string;
}

/** One commit's files. */
export interface Tree {
  paths: Set<string>;
  /** Empty for a file that is not there. */
  read(path: string): Promise<string>;
}

/** Reads a repository's history. It runs no command that writes. */
export class History {
  readonly #git: SimpleGit;

  constructor(readonly source: Source) {
    const env = { PATH: process.env.PATH, LC_ALL: 'C', ...gitEnvironment(source.gitDir) };
    // simple-git wants these named, since a user's text in them could run code. Here they are constants that turn it off.
    const allowConfig = Object.entries(env).flatMap(([name, key = '']) => (name.includes('_KEY_') ? key : []));
    this.#git = simpleGit({ baseDir: source.gitDir, allowEnvironment: Object.keys(env), allowConfig }).env(env);
  }

  /** Newest first. Only full ids may be among the arguments, never a user's text. */
  async log(args: string[]): Promise<Logged[]> {
    // A message may hold any separator but NUL.
    const text = await this.#git.raw([
      'log',
      '-z',
      '--no-show-signature',
      '--encoding=UTF-8',
      '--format=%H%n%P%n%cI%n%B',
      ...args,
      '--',
    ]);
    return text
      .split('\0')
      .filter(Boolean)
      .map((entry) => {
        const [id = '', parents = '', date = '', ...message] = entry.split('\n');
        return { id, parents: parents.split(' ').filter(Boolean), date, message: message.join('\n').trim() };
      });
  }

  /** What each oracle changes from its base, in one process. */
  async changes(pairs: { base: string; oracle: string }[]): Promise<ChangedPath[][]> {
    if (pairs.length === 0) return [];
    const args = ['diff-tree', '--stdin', '--always', '-r', '-z', '--numstat', '--no-renames', '--no-textconv'];
    const input = asLines(pairs.map(({ base, oracle }) => `${oracle} ${base}`));
    const lists: ChangedPath[][] = [];
    for (const field of (await this.#run(args, input)).split('\0').filter(Boolean)) {
      const [, added, removed, path] = /^(\d+|-)\t(\d+|-)\t(.*)$/s.exec(field) ?? [];
      if (path === undefined) lists.push([]);
      else lists.at(-1)?.push({ path, lines: (Number(added) || 0) + (Number(removed) || 0) });
    }
    return lists;
  }

  async tree(commit: string): Promise<Tree> {
    const blobs = new Map<string, string>();
    for (const entry of (await this.#run(['ls-tree', '-r', '-z', commit])).split('\0')) {
      const [, id, path] = /^\d+ blob (\w+)\t(.*)$/s.exec(entry) ?? [];
      if (id && path) blobs.set(path, id);
    }
    return {
      paths: new Set(blobs.keys()),
      read: async (path) => (blobs.has(path) ? this.#run(['cat-file', 'blob', blobs.get(path) ?? '']) : ''),
    };
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return (await this.#run(['rev-list', '-1', ancestor, `^${commit}`, '--'])) === '';
  }

  /** A commit up to `base` that had this file exactly as `oracle` has it. */
  async earlierCopy(path: string, base: string, oracle: string): Promise<string | null> {
    const blob = (await this.#run(['rev-parse', `${oracle}:${path}`])).trim();
    const search = [
      'log',
      '-1',
      '-s',
      '--no-show-signature',
      '--format=%H',
      `--find-object=${blob}`,
      base,
      '--',
      `:(top,literal)${path}`,
    ];
    return (await this.#run(search)).trim() || null;
  }

  /** Plumbing goes past simple-git, which waits 50 ms whenever a command prints nothing. */
  async #run(args: string[], input?: string): Promise<string> {
    return (await git(this.source.gitDir, args, { input, cwd: this.source.gitDir })).toString();
  }
}
