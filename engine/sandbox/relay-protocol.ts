import { createInterface } from 'node:readline';
import { Duplex, type Readable, type Writable } from 'node:stream';
import { isRecord, parseJson } from '../base/json.js';
import type { HttpReply, HttpRequest } from './launcher.js';
import type { Usage } from './usage.js';

/*
 * The engine and the relay exchange JSON lines over the relay's stdin and stdout. Nothing else connects them, because a
 * container in a virtual machine, as on macOS, shares no pipe or socket with the host.
 */

/** Where a sandbox shows the engine's own files. */
export const ENGINE = {
  relay: '/trial/engine/relay.mjs',
  node: '/trial/engine/bin/node',
  /** A link to the agent's program, where a container gets this machine's. */
  programs: '/trial/engine/programs',
  /** The relay keeps its commands' pipes here. */
  scratch: '/trial/engine/scratch',
};
export const PROXY_PORT = 23128;

export type RelayRequest =
  /**
   * Listen for the proxy's clients, and on each loopback port that leads to the same port of the host. `prelude` is shell
   * text that runs before each command.
   */
  | { op: 'start'; proxy: boolean; forward: { host: string; port: number }[]; prelude: string }
  /** `stdin` is text, or the name of the channel that feeds the command. */
  | { op: 'launch'; argv: string[]; env: Record<string, string>; stdin: string | { channel: string } | null }
  | { op: 'kill'; target: number }
  /** End every process but the relay. */
  | { op: 'sweep' }
  /** `isCapped` says that the cgroup which the relay sees is the sandbox's own. */
  | { op: 'usage'; limits: Partial<Usage>; isCapped: boolean }
  | { op: 'get'; request: HttpRequest };

export interface RelayReply {
  pid?: number;
  exitCode?: number;
  usage?: Usage;
  http?: HttpReply;
  error?: string;
}

export type FromRelay =
  | ({ id: number } & RelayReply)
  /** Output of the command that the request `id` launched, in base64. */
  | { id: number; stream: 'stdout' | 'stderr'; data: string }
  /** A client has connected to the proxy's port, and this new channel carries the connection. */
  | { connect: string };

export type ToRelay = { id: number } & RelayRequest;

type Frame = { data: string } | { signal: 'read' | 'end' | 'close' };

/** A byte stream between the two sides. A chunk is sent only when the other side has room for it. */
class Channel extends Duplex {
  #written: (() => void) | null = null;
  #isFull = false;
  #isClosed = false;

  constructor(private readonly send: (frame: Frame) => void) {
    super();
  }

  receive(frame: Frame): void {
    if ('data' in frame) {
      if (this.readableEnded || this.#isClosed) return;
      this.#isFull = !this.push(Buffer.from(String(frame.data), 'base64'));
      if (!this.#isFull) this.send({ signal: 'read' });
      return;
    }
    if (frame.signal === 'close') {
      // What has arrived is still read.
      this.#isClosed = true;
      if (this.readableEnded) this.destroy();
      else this.once('end', () => this.destroy());
    }
    if (frame.signal !== 'read') this.push(null);
    if (frame.signal === 'end') return;
    const written = this.#written;
    this.#written = null;
    written?.();
  }

  override _read(): void {
    if (this.#isFull) this.send({ signal: 'read' });
    this.#isFull = false;
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (this.#isClosed) {
      done();
      return;
    }
    this.#written = done;
    this.send({ data: chunk.toString('base64') });
  }

  override _final(done: () => void): void {
    this.send({ signal: 'end' });
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.send({ signal: 'close' });
    done(error);
  }
}

/** One side of the connection between the engine and the relay. */
export class Link<Sent, Received> {
  readonly #channels = new Map<unknown, Channel>();

  constructor(
    input: Readable,
    private readonly output: Writable,
    listener: (message: Received) => void,
  ) {
    createInterface({ input })
      .on('line', (line) => {
        const message = parseJson(line);
        if (!isRecord(message)) return;
        if ('channel' in message) this.#channels.get(message.channel)?.receive(message as unknown as Frame);
        else listener(message as Received);
      })
      .on('close', () => {
        for (const channel of this.#channels.values()) channel.destroy();
      });
  }

  send(message: Sent | ({ channel: string } & Frame)): void {
    this.output.write(`${JSON.stringify(message)}\n`);
  }

  /** Both sides open a channel under the same name. */
  channel(name: string): Duplex {
    const channel = new Channel((frame) => this.send({ channel: name, ...frame }));
    this.#channels.set(name, channel);
    return channel.on('error', () => {}).on('close', () => this.#channels.delete(name));
  }
}
