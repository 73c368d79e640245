import type { ChildProcess } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { loopbackEntries } from './allowlist.js';
import type { HttpReply, HttpRequest, Launch, Launched } from './launcher.js';
import type { AllowlistProxy } from './proxy.js';
import {
  type FromRelay,
  Link,
  PROXY_PORT,
  type RelayReply,
  type RelayRequest,
  type ToRelay,
} from './relay-protocol.js';
import type { SessionSpec } from './sandbox.js';

const KILLED = 137;
/** A relay that the agent has stopped answers nothing, and must not hold up a deadline. */
const PATIENCE_SECONDS = 5;
const START_SECONDS = 300;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const OWN_HOSTS = 'localhost,127.0.0.1,::1';
export const PROXY_ENVIRONMENT = {
  HTTPS_PROXY: PROXY_URL,
  HTTP_PROXY: PROXY_URL,
  NO_PROXY: OWN_HOSTS,
  https_proxy: PROXY_URL,
  http_proxy: PROXY_URL,
  no_proxy: OWN_HOSTS,
  NODE_USE_ENV_PROXY: '1',
};

/** When the whole machine runs out of memory, the kernel ends a command with this mark before anything else. */
export const FIRST_TO_GO = '{ echo 1000 > /proc/self/oom_score_adj; } 2> /dev/null';

export const allowlistOf = ({ network }: SessionSpec): string[] | null =>
  Array.isArray(network) && network.length > 0 ? network : null;

/** A sandbox whose program is the relay. `child` has the relay's three streams. */
export interface RelaySandbox extends Launched {
  child: ChildProcess;
}

/** The engine's side of one relay. */
export class RelayClient<Sandbox extends RelaySandbox> {
  alive = true;
  /** The relay's process id inside its sandbox. */
  pid = 0;
  readonly #link: Link<ToRelay, FromRelay>;
  readonly #waiting = new Map<number, (reply: RelayReply | null) => void>();
  readonly #commands = new Map<number, Launch>();
  #lastId = 0;

  /** `enter` starts the sandbox, and `prelude` is shell text that runs before each command. */
  static async start<Sandbox extends RelaySandbox>(spec: SessionSpec, prelude: string, enter: () => Promise<Sandbox>) {
    const allowlist = allowlistOf(spec);
    const proxy = allowlist && new (await import('./proxy.js')).AllowlistProxy(allowlist, spec.onRefusal);
    const sandbox = await enter();
    const stderr = sandbox.child.stderr as Readable;
    let words = '';
    stderr.on('data', (chunk) => {
      words = (words + chunk).slice(-2000);
    });
    const relay = new RelayClient(sandbox, proxy);
    const forward = loopbackEntries(allowlist ?? []);
    const reply = await relay.ask({ op: 'start', proxy: proxy !== null, forward, prelude }, START_SECONDS);
    relay.pid = reply?.pid ?? 0;
    if (reply && !reply.error) return relay;
    await relay.stop();
    // Its exit can be seen before its last words.
    await finished(stderr).catch(() => {});
    throw new Error(`The sandbox did not start: ${reply?.error ?? (words.trim() || 'it gave no answer')}`);
  }

  private constructor(
    readonly sandbox: Sandbox,
    private readonly proxy: AllowlistProxy | null,
  ) {
    const [input, output] = [sandbox.child.stdout as Readable, sandbox.child.stdin as Writable];
    this.#link = new Link(
      input,
      output.on('error', () => {}),
      (message) => this.#receive(message),
    );
    void Promise.allSettled([sandbox.exited, finished(input)]).then(() => {
      this.alive = false;
      for (const answer of this.#waiting.values()) answer(null);
    });
  }

  launch(command: Launch): Launched {
    const id = this.#lastId + 1;
    const channel = `stdin-${id}`;
    const { argv, stdin } = command;
    const isFed = stdin !== null && typeof stdin !== 'string';
    const env = { ...command.env, ...(this.proxy && PROXY_ENVIRONMENT) };
    const answer = this.ask({ op: 'launch', argv, env, stdin: isFed ? { channel } : stdin }, null);
    const fed = isFed ? stdin.pipe(this.#link.channel(channel)) : null;
    this.#commands.set(id, command);
    const exited = answer.then((reply) => {
      this.#commands.delete(id);
      fed?.destroy();
      if (reply?.error) throw new Error(reply.error);
      return reply?.exitCode ?? KILLED;
    });
    const kill = () => {
      void this.ask({ op: 'kill', target: id });
      this.#giveUp(id, PATIENCE_SECONDS);
    };
    return { exited, kill };
  }

  async get(request: HttpRequest): Promise<HttpReply> {
    const reply = await this.ask({ op: 'get', request }, request.seconds + PATIENCE_SECONDS);
    return reply?.http ?? { error: 'the sandbox did not answer' };
  }

  /** Gives null if the relay ends first, or does not answer within `seconds`. */
  ask(request: RelayRequest, seconds: number | null = PATIENCE_SECONDS): Promise<RelayReply | null> {
    this.#lastId += 1;
    const id = this.#lastId;
    if (!this.alive) return Promise.resolve(null);
    this.#link.send({ id, ...request });
    if (seconds !== null) this.#giveUp(id, seconds);
    return new Promise((resolve) =>
      this.#waiting.set(id, (reply) => {
        this.#waiting.delete(id);
        resolve(reply);
      }),
    );
  }

  /** Ends the sandbox, and waits until it is gone. */
  async stop(): Promise<void> {
    this.sandbox.kill();
    await this.sandbox.exited.catch(() => {});
  }

  #giveUp(id: number, seconds: number): void {
    setTimeout(() => this.#waiting.get(id)?.(null), seconds * 1000).unref();
  }

  #receive(message: FromRelay): void {
    if ('connect' in message) this.proxy?.serve(this.#link.channel(message.connect));
    else if (!('stream' in message)) this.#waiting.get(message.id)?.(message);
    else {
      const stream = message.stream === 'stdout' ? 'stdout' : 'stderr';
      this.#commands.get(message.id)?.[stream](Buffer.from(String(message.data), 'base64'));
    }
  }
}

/** The relay of one session. It is started when first needed, and again if the agent has killed it. */
export class SessionRelay<Sandbox extends RelaySandbox> {
  #pending: Promise<RelayClient<Sandbox>> | null = null;
  #running: RelayClient<Sandbox> | null = null;

  constructor(private readonly start: () => Promise<RelayClient<Sandbox>>) {}

  get isOpen(): boolean {
    return this.#pending !== null;
  }

  get running(): RelayClient<Sandbox> | null {
    return this.#running?.alive ? this.#running : null;
  }

  async open(): Promise<RelayClient<Sandbox>> {
    this.#pending ??= this.start();
    const pending = this.#pending;
    this.#running = await pending;
    if (this.#running.alive) return this.#running;
    // The session's files are still there to be harvested.
    if (this.#pending === pending) this.#pending = null;
    return this.open();
  }

  async stop(): Promise<void> {
    const relay = await this.#pending?.catch(() => null);
    this.#pending = null;
    this.#running = null;
    await relay?.stop();
  }
}
