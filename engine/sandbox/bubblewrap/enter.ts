import { appendFileSync } from 'node:fs';
import { shellQuoted } from '../../base/shell.js';
import { assignments, runInShell } from '../../base/shell-pool.js';
import { killQuietly, type Launch, type Launched } from '../launcher.js';
import { CommandStreams, type PipeSupply, type Writers } from '../pipes.js';

/*
 * A shell is process 1. It reaps orphans, no signal from inside can end it, and the kernel reports its exit only
 * when every other process in the sandbox is gone.
 */
const SHELL = '/bin/sh';
export const INIT = [SHELL, '-c', '"$@"; exit $?', 'sh'];

/** One sandbox. `pid` is the host's id for its process 1, and null until bubblewrap has named it. */
export interface Entered extends Launched {
  pid: number | null;
  hasEnded: boolean;
}

/** `start` runs bubblewrap, and passes on what it writes to file descriptor 3. `release` frees its streams. */
export function enter(start: (onInfo: (text: string) => void) => Promise<number>, release?: (left: Writers) => void) {
  let info = '';
  let isDoomed = false;
  let writers: Writers = 'dying';
  // Until bubblewrap has named its child, killing bubblewrap could leave that child behind.
  const kill = () => {
    isDoomed = true;
    if (sandbox.pid && !sandbox.hasEnded) killQuietly(sandbox.pid);
  };
  const exited = start((text) => {
    info += text;
    sandbox.pid = Number(/"child-pid": (\d+)\D/.exec(info)?.[1]) || null;
    if (isDoomed) kill();
  })
    .then((code) => {
      // If a signal ended bubblewrap itself, its sandbox may outlive it by a moment.
      if (code < 128) writers = 'gone';
      return code;
    })
    .finally(() => {
      sandbox.hasEnded = true;
      release?.(writers);
    });
  const sandbox: Entered = { exited, kill, pid: null, hasEnded: false };
  return sandbox;
}

const words = (argv: string[]): string => argv.map(shellQuoted).join(' ');

const outputTo = ({ stdout, stderr }: CommandStreams): string =>
  `> ${shellQuoted(stdout.path)} 2> ${shellQuoted(stderr.path)}`;

/** One line of words and quoted variables. It cannot tell a subshell from a shell, as `$$` or a sourced file could. */
const PLAIN_SCRIPT =
  /^(?=\w)(?!.*(?:\b(?:PPID|eval|source)\b|[ ;&|"]\.[ "]))(?:[\w ./:=@,;>&|-]|"(?:[\w ./:=,-]|\$[A-Z@])*"){1,500}$/;

/** Whether a subshell of process 1 can run the command, which saves a program. A probe's script is the engine's own. */
const suitsSubshell = ({ argv: [program, flag, script = ''], probe }: Launch): boolean =>
  program === SHELL && flag === '-c' && (probe || PLAIN_SCRIPT.test(script));

/** Runs one command in a sandbox of its own. `bubblewrap` is the command line up to the program. */
export function runAlone(bubblewrap: string[], pipes: PipeSupply, command: Launch): Entered {
  const streams = new CommandStreams(pipes, command);
  const [, , script, ...args] = command.argv;
  const init = suitsSubshell(command) ? [SHELL, '-c', `(${script}\n); exit $?`, ...args] : [...INIT, ...command.argv];
  const line = `${assignments(command.env)} ${words([...bubblewrap, '--', ...init])}`;
  return enter(
    (onInfo) => runInShell(`${line} 3>&1 < ${shellQuoted(streams.stdin ?? '/dev/null')} ${outputTo(streams)}`, onInfo),
    (writers) => streams.close(writers),
  );
}

/**
 * A sandbox whose process 1 takes commands from the engine. They use one set of streams in turn. It reads their lines
 * from its stdin, reports a probe's exit code on descriptor 4, and has the last command's input on 5. If the sandbox
 * cannot start, the probe's stderr gets the reason.
 */
export class WaitingShell {
  readonly sandbox: Entered;
  readonly #streams: CommandStreams;
  readonly #write: (text: string) => void;
  #current: Launch | undefined;
  #report = (_code: number) => {};

  constructor(bubblewrap: string[], pipes: PipeSupply) {
    const streams = new CommandStreams(pipes, {
      stdin: '',
      stdout: (chunk) => this.#current?.stdout(chunk),
      stderr: (chunk) => this.#current?.stderr(chunk),
    });
    const [lines, codes] = [pipes.take(), pipes.take((code) => this.#report(Number(code)))];
    const others = `4> ${shellQuoted(codes.path)} 5< ${shellQuoted(streams.stdin as string)}`;
    const line = `${words([...bubblewrap, '--', SHELL])} 3>&1 < ${shellQuoted(lines.path)} ${outputTo(streams)} ${others}`;
    this.#streams = streams;
    this.#write = (text) => lines.write(text);
    this.sandbox = enter(
      (onInfo) => runInShell(line, onInfo),
      (writers) => {
        streams.close(writers);
        for (const pipe of [lines, codes]) pipes.release(pipe, writers);
      },
    );
  }

  /** A probe ends while the sandbox lives on. Any other command is its last. */
  run(command: Launch): Launched {
    const { argv, env, stdin, probe } = command;
    this.#current = command;
    if (typeof stdin === 'string') appendFileSync(this.#streams.stdin as string, stdin);
    const start = suitsSubshell(command) ? `set -- ${words(argv.slice(4))}; ${argv[2]}\n` : `exec ${words(argv)}`;
    const line = `(exec ${stdin === null ? '< /dev/null' : '<&5'} 4>&- 5<&-; export ${assignments(env)}; ${start})`;
    if (!probe) this.#write(`${line}; exit $?\n`);
    return { exited: probe ? this.ask(line) : this.sandbox.exited, kill: this.sandbox.kill };
  }

  /** The exit code of a line of the engine's own, or the sandbox's if that ends first. */
  ask(line: string): Promise<number> {
    this.#write(`${line}; echo $? >&4\n`);
    const reported = new Promise<number>((resolve) => {
      this.#report = resolve;
    });
    return Promise.race([reported, this.sandbox.exited]).finally(() => this.sandbox.hasEnded || this.#streams.drain());
  }
}
