import { basename } from 'node:path';
import type { Reach } from '../receipts/isolation.js';
import { isLoopback } from '../sandbox/allowlist.js';

/** Drops the bodies of here-documents: they are text that the agent writes, not commands. */
function withoutHereDocuments(script: string): string {
  const lines = script.split('\n');
  const lastSeen = new Map(lines.map((line, index) => [line.trimStart(), index]));
  const kept: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? '';
    const [opening = '', , end = ''] = /<<-?\s*(['"]?)(\w+)\1/.exec(line) ?? [];
    const isClosed = end !== '' && (lastSeen.get(end) ?? 0) > at;
    kept.push(isClosed ? line.replace(opening, '') : line);
    if (isClosed) while (lines[++at]?.trimStart() !== end);
  }
  return kept.join('\n');
}

const TOKEN = /#[^\n]*|((?:'[^']*'|"(?:\\.|[^"\\])*"|\\[\s\S]|[^\s'"\\;&|()<>`])+)|([;&|()`\n])/g;

const unquote = (word: string): string =>
  word.replace(/'([^']*)'|"((?:\\.|[^"\\])*)"|\\([\s\S])/g, (_all, single, double, escaped) => {
    return single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? (escaped === '\n' ? '' : escaped);
  });

const PREFIXES = /^(?:\w+=.*|sudo|env|command|exec|time|nohup|xargs|then|do|else|if|while|!|\{|-i)$/s;
const SHELLS = /(?:^|\/)(?:ba|da|z)?sh$/;

/** The simple commands of a script, each as its words. It reads as a shell would, but expands nothing. */
export function simpleCommands(script: string): string[][] {
  const commands: string[][] = [[]];
  for (const [, word, separator] of withoutHereDocuments(script).matchAll(TOKEN)) {
    if (separator) commands.push([]);
    else if (word) commands.at(-1)?.push(unquote(word));
  }
  return commands.flatMap((words) => {
    const start = words.findIndex((word) => !PREFIXES.test(word));
    const [program = '', flag = '', inner] = words.slice(Math.max(0, start));
    if (SHELLS.test(program) && /^-\w*c$/.test(flag) && inner) return simpleCommands(inner);
    const substituted = words.flatMap((word) =>
      [...word.matchAll(/\$\(([^()]+)\)/g)].flatMap(([, body = '']) => simpleCommands(body)),
    );
    // `GIT_DIR=/elsewhere git log` keeps its assignment, behind the command.
    const own = start < 0 ? [] : [[...words.slice(start), ...words.slice(0, start)]];
    return [...substituted, ...own];
  });
}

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
