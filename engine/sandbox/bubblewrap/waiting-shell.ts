import type { ChildProcess } from 'node:child_process';
import { basename, join } from 'node:path';
import { randomName } from '../../base/scratch.js';
import { shellQuoted } from '../../base/shell.js';
import type { Launch, Launched } from '../launcher.js';
import { CONTROL } from '../relay-protocol.js';

/** A shell can export any name like this, but for a few that it keeps to itself. */
const EXPORTABLE = /^(?!(E?UID|PPID|OPTIND|SHELLOPTS|BASH\w*)$)[A-Za-z_]\w*$/;

/** Whether a command would reach its process unchanged through a shell's input. */
export const suitsShell = ({ argv, env }: Launch): boolean =>
  Object.keys(env).every((name) => EXPORTABLE.test(name)) &&
  ![...argv, ...Object.values(env)].some((text) => text.includes('\0'));

/**
 * A sandbox whose first process is a shell that takes commands from the engine. It runs the isolation proof and then
 * the agent, which so gets the very sandbox that was proven. If the engine dies between the two, it ends.
 */
export class WaitingShell {
  constructor(
    private readonly shell: ChildProcess,
    readonly sandbox: Launched,
    private readonly control: string,
  ) {
    shell.stdin?.on('error', () => {});
  }

  /** Runs a command, and waits for another. */
  probe(command: Launch): Launched {
    const reported = new Promise<number>((resolve) => this.shell.stdout?.once('data', (code) => resolve(Number(code))));
    this.shell.stdin?.write(`${this.#lineFor(command)}; echo $?\n`);
    return { exited: Promise.race([reported, this.sandbox.exited]), kill: this.sandbox.kill };
  }

  /** Runs a command with which the sandbox ends. */
  finish(command: Launch): Launched {
    this.shell.stdin?.end(`${this.#lineFor(command)}; exit $?\n`);
    return this.sandbox;
  }

  #lineFor({ argv, env, stdin, stdout, stderr }: Launch): string {
    const [out, err] = [stdout, stderr].map((pipe) => {
      const name = randomName();
      pipe.moveTo(join(this.control, name));
      return `${CONTROL}/${name}`;
    });
    const input = shellQuoted(stdin === null ? '/dev/null' : `${CONTROL}/${basename(stdin)}`);
    const exports = Object.entries(env).map(([name, value]) => `export ${name}=${shellQuoted(value)}; `);
    return `(${exports.join('')}exec ${argv.map(shellQuoted).join(' ')}) < ${input} > ${out} 2> ${err}`;
  }
}
