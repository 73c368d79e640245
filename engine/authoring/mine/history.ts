import { Once } from '../../base/tasks.js';
import { asLines, CommandError, git } from '../../git/run.js';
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
  /** The date of the last commit that changed a file. */
  changedAt(path: string): Promise<string>;
  /** Those of the words that some file of the repository holds. `files` are git's pathspecs. */
  mentions(words: string[], files: string[]): Promise<Set<string>>;
}

const REMEMBERED_BLOBS = 200;
/** How many commits of one file are searched for lines that they removed. */
const SEARCHED_COMMITS = 500;

/** Reads a repository's history. It runs no command that writes. */
export class History {
  /** Neighbouring commits share most files, and each is asked for its manifests many times. */
  readonly #blobs = new Map<string, Promise<string>>();
  readonly #removals = new Once<Map<string, string[]>>();

  constructor(readonly source: Source) {}

  /** Newest first. Only full ids may be among the arguments, never a user's text. */
  async log(args: string[]): Promise<Logged[]> {
    // A message may hold any separator but NUL.
    const format = ['-z', '--no-show-signature', '--encoding=UTF-8', '--format=%H%n%P%n%cI%n%B'];
    const text = await this.#run(['log', ...format, ...args, '--']);
    return text
      .split('\0')
      .filter(Boolean)
      .map((entry) => {
        const [id = '', parents = '', date = '', ...message] = entry.split('\n');
        return { id, parents: parents.split(' ').filter(Boolean), date, message: message.join('\n').trim() };
      });
  }

  /** What each oracle changes from its base. A version of a file that the repository lacks spoils only its own list. */
  async changes(pairs: { base: string; oracle: string }[]): Promise<ChangedPath[][]> {
    if (pairs.length === 0) return [];
    const diff = async (form: string) => {
      const args = ['diff-tree', '--stdin', '--always', '-r', '-z', form, '--no-renames', '--no-textconv'];
      return (await this.#run(args, asLines(pairs.map(({ base, oracle }) => `${oracle} ${base}`))))
        .split('\0')
        .filter(Boolean);
    };
    try {
      const lists: ChangedPath[][] = [];
      for (const field of await diff('--numstat')) {
        const [, added, removed, path] = /^(\d+|-)\t(\d+|-)\t(.*)$/s.exec(field) ?? [];
        if (path === undefined) lists.push([]);
        else lists.at(-1)?.push({ path, lines: (Number(added) || 0) + (Number(removed) || 0) });
      }
      return lists;
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      if (pairs.length === 1)
        return [(await diff('--name-only')).slice(1).map((path) => ({ path, lines: 0, isMissing: true }))];
      const half = pairs.length >> 1;
      return [...(await this.changes(pairs.slice(0, half))), ...(await this.changes(pairs.slice(half)))];
    }
  }

  /** Whether the repository has every version of every file up to `tip`. A partial clone does not. */
  async isWhole(tip: string): Promise<boolean> {
    return !(await this.#run(['rev-list', '--quiet', '--objects', '--missing=print', tip, '--'])).includes('?');
  }

  async tree(commit: string): Promise<Tree> {
    const blobs = new Map<string, string>();
    for (const entry of (await this.#run(['ls-tree', '-r', '-z', commit])).split('\0')) {
      const [, id, path] = /^\d+ blob (\w+)\t(.*)$/s.exec(entry) ?? [];
      if (id && path) blobs.set(path, id);
    }
    return {
      paths: new Set(blobs.keys()),
      read: async (path) => (blobs.has(path) ? this.#blob(blobs.get(path) ?? '') : ''),
      changedAt: async (path) =>
        (
          await this.#run(['log', '-1', '--no-show-signature', '--format=%cI', commit, '--', `:(top,literal)${path}`])
        ).trim(),
      mentions: async (words, files) => {
        const search = [
          'grep',
          '-IohwF',
          '--no-color',
          '--no-line-number',
          '--no-column',
          '-f',
          '-',
          commit,
          '--',
          ...files,
        ];
        const found = await this.#run(search, asLines(words)).catch((error) =>
          error instanceof CommandError && error.exitCode === 1 ? '' : Promise.reject(error),
        );
        return new Set(found.split('\n'));
      },
    };
  }

  /** The texts of many files of a commit, from one process. A file that is absent is left out. */
  async texts(commit: string, paths: string[]): Promise<Map<string, string>> {
    const names = paths.filter((path) => !path.includes('\n'));
    const texts = new Map<string, string>();
    if (names.length === 0) return texts;
    const input = asLines(names.map((path) => `${commit}:${path}`));
    const output = await git(this.source.gitDir, ['cat-file', '--batch=%(objectsize)'], { input });
    let at = 0;
    for (const path of names) {
      const start = output.indexOf('\n', at) + 1;
      const size = Number(output.toString('latin1', at, start));
      if (size >= 0) texts.set(path, output.toString('utf8', start, start + size));
      at = size >= 0 ? start + size + 1 : start;
    }
    return texts;
  }

  #blob(id: string): Promise<string> {
    const text = this.#blobs.get(id) ?? this.#run(['cat-file', 'blob', id]);
    if (this.#blobs.size >= REMEMBERED_BLOBS) this.#blobs.clear();
    this.#blobs.set(id, text);
    return text;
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

  /** Each line that was ever taken out of a file, trimmed, with the commits that did so. */
  removals(path: string, base: string): Promise<Map<string, string[]>> {
    return this.#removals.get(path, async () => {
      const flags = [
        `-${SEARCHED_COMMITS}`,
        '--no-merges',
        '--full-history',
        '-p',
        '-U0',
        '--no-renames',
        '--no-textconv',
        '--no-ext-diff',
        '--no-color',
        '--no-show-signature',
      ];
      // One search serves all candidates, unless a branch that is none of theirs cannot be read.
      const log = (from: string) => this.#run(['log', ...flags, '--format=%H', from, '--', `:(top,literal)${path}`]);
      const removals = new Map<string, string[]>();
      let commit = '';
      for (const line of (await log('--all').catch(() => log(base))).split('\n')) {
        const text = line.slice(1).trim();
        if (/^[0-9a-f]{40,64}$/.test(line)) commit = line;
        else if (line.startsWith('-') && !removals.get(text)?.push(commit)) removals.set(text, [commit]);
      }
      return removals;
    });
  }

  /** The commits up to `base` whose messages hold this text. */
  async saying(text: string, base: string): Promise<string[]> {
    return (await this.#run(['rev-list', '-20', '--fixed-strings', `--grep=${text}`, base, '--']))
      .split('\n')
      .filter(Boolean);
  }

  async #run(args: string[], input?: string): Promise<string> {
    return (await git(this.source.gitDir, args, { input, cwd: this.source.gitDir })).toString();
  }
}
