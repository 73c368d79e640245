import { homedir } from 'node:os';
import { posix, resolve } from 'node:path';
import { DURATION, parseDuration, parseSize, parseTokens, SIZE, TOKENS } from './units.js';

/** A kind of text that a schema names with `format`. */
export interface Format {
  /** Completes "… must be". */
  expected: string;
  remedy?: string;
  pattern?: RegExp;
  /** What the pattern cannot say. */
  allows?(text: string): boolean;
  /** What the engine gets in place of valid text. `dir` is the folder of the file that wrote it. */
  resolve?(text: string, dir: string): string | number | null;
}

const FILLED = /\S/;
const hasNoNul = (text: string) => !text.includes('\0');
export const isGitUrl = (text: string) => /^([a-z][a-z\d+.-]*:\/\/|\w[\w.-]*@[\w.-]+:)/i.test(text);
export const isFullCommitId = (text: string) => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
const hostPath = (text: string, dir: string) => resolve(dir, text.replace(/^~(?=\/|$)/, homedir));
const path = { expected: 'a path', pattern: FILLED, allows: hasNoNul };

function staysInWorkspace(text: string): boolean {
  const parts = text.split('/');
  if (posix.isAbsolute(text) || text.endsWith('/') || posix.normalize(text) === '.') return false;
  return hasNoNul(text) && parts.every((part) => part !== '..' && part.toLowerCase() !== '.git');
}

const filled = { expected: 'text that is not empty', pattern: FILLED, allows: hasNoNul };

/** The file that a command such as `./notify.sh` or `node notify.js` starts. */
export function scriptOf(command: string): string | undefined {
  const [, direct, read] =
    /^\s*(?:(\.\/[\w./-]+)|(?:sh|bash|node|python3?) +((?:\.\/)?\w[\w./-]*))(?=$|[\s;|&<>])/.exec(command) ?? [];
  const script = direct ?? read;
  return script?.split('/').includes('..') ? undefined : script;
}

export const NAME: Format = {
  expected: 'a name that is safe for a folder',
  remedy:
    'Use up to 128 letters, digits and . _ + -, starting with a letter or digit. Words such as "constructor" are reserved.',
  pattern: /^[A-Za-z0-9][A-Za-z0-9._+-]{0,127}$/,
  allows: (text) => !(text in Object.prototype),
};

export const FORMATS: Record<string, Format> = {
  text: filled,
  /** It runs in a copy of the inputs, so its script is one. */
  'host-command': filled,
  name: NAME,
  duration: {
    expected: 'a duration',
    remedy: 'Write it like 45m, 1h30m or 500ms, or as a number of seconds.',
    pattern: DURATION,
    resolve: parseDuration,
  },
  tokens: {
    expected: 'a number of tokens',
    remedy: 'Write it like 272000, 500k or 20M.',
    pattern: TOKENS,
    resolve: parseTokens,
  },
  size: {
    expected: 'a size',
    remedy: 'Write it like 4GiB or 500MB.',
    pattern: SIZE,
    resolve: parseSize,
  },
  image: {
    expected: "an image's name",
    remedy: 'Write it like node:22 or localhost/toolchain:1, with no scheme.',
    pattern: /^(?!.*:\/\/)[A-Za-z0-9][\w.:/@-]*$/,
  },
  share: {
    expected: 'a share above 0% and below 100%',
    remedy: 'Write it like 10% or 2.5%, or as a fraction such as 0.1.',
    pattern: /^(\d{1,2}(\.\d+)? ?%|0?\.\d+)$/,
    allows: (text) => /[1-9]/.test(text),
    resolve: (text) => Number(text.replace(/ ?%$/, 'e-2')),
  },
  quantity: {
    expected: 'a number, a duration or a count',
    remedy: 'Write it like 12.5, 16h or 20M.',
    pattern: new RegExp(`${DURATION.source}|${TOKENS.source}`),
    resolve: (text) => parseDuration(text) ?? parseTokens(text),
  },
  commit: {
    expected: 'a commit',
    remedy: 'Give an id, a tag or a branch.',
    pattern: /^[^\s-][^\r\n]*$/,
    allows: hasNoNul,
  },
  input: path,
  'host-path': { ...path, resolve: hostPath },
  credential: { ...path, resolve: (text, dir) => (text.startsWith('~/') ? text : resolve(dir, text)) },
  repo: {
    ...path,
    expected: 'a path or a git URL',
    resolve: (text, dir) => (isGitUrl(text) ? text : hostPath(text, dir)),
  },
  'workspace-path': {
    expected: 'a file inside the workspace and outside .git',
    remedy: 'Give a path from the top of the repository, with no "..", such as docs/AGENTS.md.',
    allows: staysInWorkspace,
  },
  'env-name': {
    expected: "a variable's name",
    remedy: 'Use letters, digits and _. Names that start with TRIAL_ are reserved for the engine.',
    pattern: /^(?!TRIAL_)[A-Za-z_][A-Za-z0-9_]*$/,
  },
  'env-value': { expected: 'text without a NUL character', allows: hasNoNul },
  url: {
    expected: 'an http or https address',
    remedy: 'Write it like http://127.0.0.1:4410/health.',
    pattern: /^https?:\/\/[^\s/]\S*$/,
  },
  network: {
    expected: 'none, host or a list of hosts',
    remedy: 'Write even one host as a list: [api.example.com].',
    pattern: /^(none|host)$/,
  },
  host: {
    expected: "a host's name",
    remedy: 'Write it like api.example.com, "*.example.com" or localhost:8080, with no scheme or path.',
    pattern: /^((\*\.)?[A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$/,
  },
};

export const fitsFormat = ({ pattern, allows }: Format, text: string): boolean =>
  (pattern?.test(text) ?? true) && (allows?.(text) ?? true);
