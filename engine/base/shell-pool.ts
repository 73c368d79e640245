import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { shellQuoted } from './shell.js';

/*
 * Node starts a program by forking, which copies the page tables of the whole engine and then slows the engine with a
 * fault for each page that it writes. A small shell starts one for a tenth of that, so the engine keeps some waiting.
 */

/** A shell can set any name like this, but for a few that it keeps to itself. */
const EXPORTABLE = /^(?!(E?UID|PPID|OPTIND|SHELLOPTS|BASH\w*)$)[A-Za-z_]\w*$/;
/** Linux refuses a longer argument or variable, and a shell would report that as the program's own failure. */
const LONGEST_WORD = 120_000;

/** Whether a command would reach its process unchanged through a shell. */
export const suitsShell = (argv: string[], env: Record<string, string>): boolean =>
  Object.keys(env).every((name) => EXPORTABLE.test(name)) &&
  [...argv, ...Object.values(env)].every((text) => !text.includes('\0') && Buffer.byteLength(text) < LONGEST_WORD);

export const assignments = (env: Record<string, string>): string =>
  Object.entries(env)
    .map(([name, value]) => `${name}=${shellQuoted(value)}`)
    .join(' ');

/** The engine never writes to file descriptor 3. It closes when the engine ends, and the shell then ends with its children. */
const WATCHDOG = '{ read _ <&3; kill -9 0; } > /dev/null & exec 3<&-\n';
/** Marks the line with a command's exit code. No output can guess it. */
const MARK = randomUUID();
const END = new RegExp(`\n${MARK} (\\d+)\n$`);

const idle: Shell[] = [];

class Shell {
  readonly #child: ChildProcess;
  #job: { resolve(code: number): void; reject(error: Error): void; onOutput(text: string): void } | null = null;
  #tail = '';

  constructor() {
    const stdio = ['pipe', 'pipe', 'ignore', 'pipe'] as const;
    this.#child = spawn('/bin/sh', [], { cwd: '/', env: {}, detached: true, stdio: [...stdio] });
    this.#child.on('error', (error) => this.#lost(error));
    this.#child.on('exit', (code, signal) =>
      this.#lost(new Error(`A shell of the engine ended with ${signal ?? code}.`)),
    );
    this.#child.stdin?.on('error', () => {}).write(WATCHDOG);
    this.#child.stdout?.setEncoding('utf8').on('data', (text: string) => this.#receive(text));
  }

  run(line: string, onOutput: (text: string) => void): Promise<number> {
    this.#keepEngineAlive(true);
    this.#child.stdin?.write(`${line}; printf '\\n${MARK} %s\\n' $?\n`);
    return new Promise((resolve, reject) => {
      this.#job = { resolve, reject, onOutput };
    });
  }

  end(): Promise<unknown> {
    this.#keepEngineAlive(true);
    this.#child.stdin?.end();
    return once(this.#child, 'exit');
  }

  #receive(text: string): void {
    this.#job?.onOutput(text);
    this.#tail = (this.#tail + text).slice(-64);
    const code = END.exec(this.#tail)?.[1];
    if (code === undefined) return;
    this.#job?.resolve(Number(code));
    this.#job = null;
    this.#tail = '';
    this.#keepEngineAlive(false);
    idle.push(this);
  }

  #lost(error: Error): void {
    if (idle.includes(this)) idle.splice(idle.indexOf(this), 1);
    for (const stream of this.#child.stdio ?? []) stream?.destroy();
    this.#job?.reject(error);
  }

  #keepEngineAlive(keep: boolean): void {
    for (const handle of [this.#child, ...((this.#child.stdio ?? []) as (Socket | null)[])]) {
      if (keep) handle?.ref();
      else handle?.unref();
    }
  }
}

/**
 * Runs one command, which must redirect its own input, and gives its exit code. It has no environment but what the
 * line assigns. `onOutput` gets what it writes to the shell's stdout, which only a trusted program may hold, and then a
 * line with the exit code.
 */
export const runInShell = (line: string, onOutput: (text: string) => void = () => {}): Promise<number> =>
  (idle.pop() ?? new Shell()).run(line, onOutput);

/** Runs a program that suits a shell, with a file as its input. Its stdout is dropped, and its stderr is cut short. */
export async function runQuietly(argv: string[], env: Record<string, string>, input = '/dev/null') {
  let stderr = '';
  const command = `${assignments(env)} ${argv.map(shellQuoted).join(' ')} 2>&1 > /dev/null < ${shellQuoted(input)}`;
  const exitCode = await runInShell(command, (text) => {
    if (stderr.length < LONGEST_WORD) stderr += text;
  });
  return { exitCode, stderr: stderr.replace(END, '') };
}

/** Ends the shells that wait. Only then does the system count the CPU time of their commands as the engine's. */
export async function endIdleShells(): Promise<void> {
  await Promise.all(idle.splice(0).map((shell) => shell.end()));
}
