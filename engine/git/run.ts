import { spawn } from 'node:child_process';
import { appendFileSync, closeSync, openSync } from 'node:fs';
import type { Content } from '../base/content.js';
import { codeOf, unmet } from '../base/refusal.js';
import { runQuietly, suitsShell } from '../base/shell-pool.js';

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: Content | string;
  /** A file to which the output is added, so that it is never whole in memory. */
  output?: string;
  /** The command is ended, and the call throws, past this much output. */
  maxBytes?: number;
  /** Its output is not wanted, so it can be started without forking the engine if its input is a file, or absent. */
  quiet?: boolean;
}

/** A checkout gives no reason for a write that failed. */
const FULL_DISK = /(No space left on device|quota exceeded|Out of diskspace)$|^error: unable to write file /m;

/** The program ran and said no. `words` is what it printed. */
export class CommandError extends Error {
  override readonly name = 'CommandError';
  readonly code: 'ENOSPC' | undefined;

  constructor(
    command: string,
    readonly words: string,
    /** Null if a signal ended it. */
    readonly exitCode: number | null,
  ) {
    super(`${command} failed: ${words}`);
    this.code = FULL_DISK.test(words) ? 'ENOSPC' : undefined;
  }
}

const KEPT_ERROR_CHARS = 4000;

/** Runs one of the engine's own tools and returns its output as bytes. */
export async function run(program: string, args: string[], options: RunOptions = {}): Promise<Buffer> {
  const { quiet, cwd, input } = options;
  const env = { PATH: process.env.PATH, LC_ALL: 'C', ...options.env };
  const file = typeof input === 'object' && 'file' in input ? input.file : undefined;
  const known = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
  );
  if (!quiet || cwd !== undefined || (input !== undefined && !file) || !suitsShell(args, known)) {
    return fork(program, args, { ...options, env });
  }
  const { exitCode, stderr } = await runQuietly([program, ...args], known, file);
  if (exitCode === 0) return Buffer.alloc(0);
  const words = stderr.slice(0, KEPT_ERROR_CHARS).trim() || `it ended with ${exitCode}`;
  // A shell gives 126 or 127 for a program that it could not start, and more than 128 for a signal.
  throw new CommandError(`${program} ${args[0]}`, words, exitCode < 126 || exitCode === 128 ? exitCode : null);
}

function fork(program: string, args: string[], options: RunOptions): Promise<Buffer> {
  const { cwd, env, input, output, maxBytes = Number.POSITIVE_INFINITY } = options;
  const command = `${program} ${args[0]}`;
  return new Promise((resolve, reject) => {
    if (output !== undefined) appendFileSync(output, '');
    const stdin = typeof input === 'object' && 'file' in input ? openSync(input.file, 'r') : 'pipe';
    const child = spawn(program, args, {
      cwd,
      env,
      stdio: [input === undefined ? 'ignore' : stdin, 'pipe', 'pipe'],
      // Ctrl-C reaches the whole process group, and must not cut short a capture of paid work.
      detached: true,
    });
    if (stdin !== 'pipe') closeSync(stdin);
    const chunks: Buffer[] = [];
    let size = 0;
    let words = '';
    child.stdout?.on('data', (chunk: Buffer) => {
      size += chunk.length;
      try {
        if (size > maxBytes) child.kill('SIGKILL');
        else if (output === undefined) chunks.push(chunk);
        else appendFileSync(output, chunk);
      } catch (error) {
        child.kill('SIGKILL');
        reject(error);
      }
    });
    child.stderr?.on('data', (chunk: Buffer) => {
      if (words.length < KEPT_ERROR_CHARS) words += chunk.toString().slice(0, KEPT_ERROR_CHARS);
    });
    // A program that stops reading says why in its exit code.
    child.stdin?.on('error', () => {}).end(input);
    child.on('error', (error) => {
      const absent = codeOf(error) === 'ENOENT' && cwd === undefined;
      reject(absent ? unmet(`${program} is not on PATH.`, `Install ${program}.`) : error);
    });
    child.on('close', (code, signal) => {
      if (size > maxBytes) reject(new Error(`The output of ${command} is past the limit of ${maxBytes} bytes.`));
      else if (code === 0) resolve(Buffer.concat(chunks));
      else reject(new CommandError(command, words.trim() || `it ended with ${signal ?? code}`, code));
    });
  });
}

/** These outrank a repository's own configuration. */
const SETTINGS = Object.entries({
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.commitGraph': 'false',
  // Names that only Windows forbids are ordinary work here.
  'core.protectNTFS': 'false',
});

const CLEAN_ENV = {
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_ATTR_NOSYSTEM: '1',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_GRAFT_FILE: '/dev/null/none',
  GIT_OPTIONAL_LOCKS: '0',
  // A partial clone would fetch what it lacks, and so write to the user's repository.
  GIT_NO_LAZY_FETCH: '1',
  GIT_ALLOW_PROTOCOL: 'none',
  GIT_CONFIG_COUNT: String(SETTINGS.length),
  ...Object.fromEntries(
    SETTINGS.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ),
};

/** With this, git discovers no repository, and reads no user or system configuration. */
export const gitEnvironment = (gitDir: string) => ({ ...CLEAN_ENV, GIT_DIR: gitDir });

/** Runs git on exactly this git folder. */
export const git = (gitDir: string, args: string[], options: RunOptions = {}): Promise<Buffer> =>
  run('git', args, { ...options, env: { ...gitEnvironment(gitDir), ...options.env } });

export const linesOf = (output: Buffer): string[] => output.toString().split('\n').filter(Boolean);

export const asLines = (items: string[]): string => items.map((item) => `${item}\n`).join('');

/** Names as `-z` reads them. Each character stands for one byte. */
export const asNames = (paths: string[]): Buffer => Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1');

export const DIFF_FLAGS = ['--binary', '--full-index', '--no-renames', '--no-ext-diff', '--no-textconv'];
