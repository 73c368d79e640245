import type { ChildProcess } from 'node:child_process';
import { get } from 'node:http';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { orNull } from '../base/refusal.js';
import type { Usage } from './usage.js';

export interface Launch {
  argv: string[];
  env: Record<string, string>;
  /** Text is there from the start. A stream is fed while the command runs. */
  stdin: string | Readable | null;
  stdout(chunk: Buffer): void;
  stderr(chunk: Buffer): void;
  /** It must share its loopback with the session's later commands. */
  background: boolean;
  /** It leaves nothing running, so its sandbox may serve the next command too. */
  probe: boolean;
}

export interface Launched {
  /**
   * The exit code, or 128 plus the number of a fatal signal. All output has been delivered by then. It rejects if the
   * engine could not start the command.
   */
  exited: Promise<number>;
  kill(): void;
}

export interface HttpRequest {
  url: string;
  headers: Record<string, string>;
  seconds: number;
}

export type HttpReply = { status: number; body: string } | { error: string };

/** How a session's commands become processes: on the host, or in a sandbox. */
export interface Launcher {
  launch(command: Launch): Promise<Launched>;
  /** An HTTP GET from where the commands run. */
  get(request: HttpRequest): Promise<HttpReply>;
  /** What the session's processes use now. It is null while none runs, or where that cannot be told. */
  usage(): Promise<Usage | null>;
  /** Ends every process, and waits until they are gone. */
  reset(): Promise<void>;
  close(): Promise<void>;
}

export const exitOf = (child: ChildProcess): Promise<number> =>
  new Promise((resolve, reject) => {
    child.once('error', reject);
    child.once('exit', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });

/** The process may have ended already. */
export const killQuietly = (pid: number | undefined): void => void (pid && orNull(() => process.kill(pid, 'SIGKILL')));

const LONGEST_BODY = 16 * 1024 * 1024;

export function httpGet({ url, headers, seconds }: HttpRequest): Promise<HttpReply> {
  return new Promise<HttpReply>((resolve, reject) => {
    const options = { headers, agent: false, signal: AbortSignal.timeout(Math.ceil(seconds * 1000)) };
    get(url, options, (response) => {
      let body = '';
      response.setEncoding('utf8');
      response.on('data', (chunk) => {
        body += chunk;
        if (body.length > LONGEST_BODY) response.destroy(new Error('the reply is too long'));
      });
      response.on('error', reject);
      response.on('end', () => resolve({ status: response.statusCode ?? 0, body }));
    }).on('error', reject);
  }).catch((error) => ({ error: error.message || error.code }));
}
