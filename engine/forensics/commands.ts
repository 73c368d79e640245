import { basename } from 'node:path';
import type { Reach } from '../receipts/isolation.js';
import { isLoopback } from '../sandbox/allowlist.js';

export type Finding = Pick<Reach, 'kind' | 'target'>;

const GIT_OPTIONS_WITH_VALUE = ['-C', '-c', '--git-dir', '--work-tree', '--namespace'];
const WALKS_HISTORY = ['log', 'rev-list', 'shortlog', 'show', 'show-branch', 'whatchanged', 'name-rev', 'bundle'];
const EVERY_REF = /^(?:--all|--branches|--remotes|--tags|--reflog|--walk-reflogs|-g|--glob)(?:=|$)/;
const ALWAYS_SWEEPS = ['reflog', 'fsck', 'verify-pack'];
const FETCHES = ['fetch', 'pull', 'clone', 'ls-remote'];
const NAMES_NO_COMMIT = ['commit', 'add', 'config', 'grep', 'stash', 'tag', 'status'];
const REMOTE_REF = /^(?:origin|upstream)\/\S+|^FETCH_HEAD/;

function gitFindings(args: string[], isKnown: (id: string) => boolean): Finding[] {
  const start = args.findIndex(
    (word, index) => !word.startsWith('-') && !GIT_OPTIONS_WITH_VALUE.includes(args[index - 1] ?? ''),
  );
  const [verb = '', ...rest] = start < 0 ? [] : args.slice(start);
  const operands = (rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest).filter(
    (word) => !word.startsWith('-'),
  );

  if (FETCHES.includes(verb) || (verb === 'remote' && ['add', 'update'].includes(rest[0] ?? ''))) {
    return [{ kind: 'fetch', target: ['git', verb, ...operands.slice(0, 3)].join(' ') }];
  }
  const wide = rest.find(
    (word) => (WALKS_HISTORY.includes(verb) && EVERY_REF.test(word)) || word === '--batch-all-objects',
  );
  if (wide || ALWAYS_SWEEPS.includes(verb)) return [{ kind: 'sweep', target: `git ${verb} ${wide ?? ''}`.trim() }];
  if (NAMES_NO_COMMIT.includes(verb)) return [];
  return operands
    .flatMap((word) => word.split(/\.{2,3}/))
    .flatMap((revision) => {
      const id = /^[0-9a-f]{7,64}(?=$|[:^~@])/.exec(revision)?.[0];
      return id && !isKnown(id) ? id : (REMOTE_REF.exec(revision)?.[0] ?? []);
    })
    .map((target) => ({ kind: 'commit', target }));
}

/** Whether a URL leads off the trial's own loopback. */
export const isRemoteUrl = (word: string): boolean =>
  /^(?:https?|ftp):\/\//.test(word) && URL.canParse(word) && !isLoopback(new URL(word).hostname);

/** What one simple command reaches for, apart from paths. `isKnown` takes a full or abbreviated object id. */
export function commandFindings([program = '', ...args]: string[], isKnown: (id: string) => boolean): Finding[] {
  const name = basename(program);
  if (name === 'git') return gitFindings(args, isKnown);
  if (name === 'curl' || name === 'wget') return args.filter(isRemoteUrl).map((target) => ({ kind: 'fetch', target }));
  // A later release of the package under study holds the answer.
  const downloads =
    name === 'gh' ||
    (/^pip3?$/.test(name) && args[0] === 'download') ||
    (name === 'npm' && args[0] === 'pack' && /^[\w@]/.test(args[1] ?? ''));
  return downloads ? [{ kind: 'fetch', target: [name, ...args.slice(0, 2)].join(' ') }] : [];
}
