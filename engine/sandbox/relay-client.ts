import type { ChildProcess } from 'node:child_process';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { isRecord, parseJson } from '../base/json.js';
import { randomName } from '../base/scratch.js';
import { loopbackEntries } from './allowlist.js';
import type { HttpReply, HttpRequest, Launch, Launched } from './launcher.js';
import { PROXY_PORT, type RelayReply, type RelayRequest } from './relay-protocol.js';

const KILLED = 137;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const OWN_HOSTS = 'localhost,127.0.0.1,::1';
const PROXY_ENVIRONMENT = {
  HTTPS_PROXY: PROXY_URL,
  HTTP_PROXY: PROXY_URL,
  NO_PROXY: OWN_HOSTS,
  https_proxy: PROXY_URL,
  http_proxy: PROXY_URL,
  no_proxy: OWN_HOSTS,
  NODE_USE_ENV_PROXY: '1',
};

/** The engine's side of the relay in a sandbox. */
export class RelayClient {
  alive = true;
  readonly #waiting = new Map<number, (reply: RelayReply | null) => void>();
  #lastId = 0;

  static async connect(child: ChildProcess, exited: Promise<number>, control: string, allowlist: string[] | null) {
    let stderr = '';
    child.stderr?.on('data', (chunk) => {
      stderr = (stderr + chunk).slice(-2000);
    });
    const relay = new RelayClient(child, exited, control, allowlist ? PROXY_ENVIRONMENT : {});
    const reply = await relay.#ask({
      op: 'start',
      proxy: allowlist !== null,
      forward: loopbackEntries(allowlist ?? []),
    });
    if (reply && !reply.error) return relay;
    // Its exit can be seen before its last words.
    if (!reply && child.stderr) await finished(child.stderr).catch(() => {});
    throw new Error(`The sandbox did not start: ${reply?.error ?? stderr.trim()}`);
  }

  private constructor(
    private readonly child: ChildProcess,
    exited: Promise<number>,
    private readonly control: string,
    private readonly env: Record<string, string>,
  ) {
    child.stdin?.on('error', () => {});
    createInterface({ input: child.stdout as Readable }).on('line', (line) => {
      const reply = parseJson(line);
      if (isRecord(reply)) this.#waiting.get(reply.id as number)?.(reply as unknown as RelayReply);
    });
    const end = () => {
      this.alive = false;
      for (const answer of this.#waiting.values()) answer(null);
    };
    exited.then(end, end);
  }

  launch(command: Launch): Launched {
    const [stdout, stderr] = [randomName(), randomName()];
    command.stdout.moveTo(join(this.control, stdout));
    command.stderr.moveTo(join(this.control, stderr));
    const stdin = command.stdin && basename(command.stdin);
    const env = { ...command.env, ...this.env };
    const exited = this.#ask({ op: 'launch', argv: command.argv, env, stdin, stdout, stderr }).then((reply) => {
      if (reply?.error) throw new Error(reply.error);
      return reply?.exitCode ?? KILLED;
    });
    const target = this.#lastId;
    const kill = () => {
      void this.#ask({ op: 'kill', target });
      // A relay that the agent has stopped answers nothing, and must not hold up the deadline.
      setTimeout(() => this.#waiting.get(target)?.(null), 5000).unref();
    };
    return { exited, kill };
  }

  async get(request: HttpRequest): Promise<HttpReply> {
    const answer = this.#ask({ op: 'get', request });
    const id = this.#lastId;
    setTimeout(() => this.#waiting.get(id)?.(null), (request.seconds + 5) * 1000).unref();
    return (await answer)?.http ?? { error: 'the sandbox did not answer' };
  }

  /** Null if the relay ended first. */
  #ask(request: RelayRequest): Promise<RelayReply | null> {
    this.#lastId += 1;
    const id = this.#lastId;
    if (!this.alive) return Promise.resolve(null);
    this.child.stdin?.write(`${JSON.stringify({ id, ...request })}\n`);
    return new Promise((resolve) =>
      this.#waiting.set(id, (reply) => {
        this.#waiting.delete(id);
        resolve(reply);
      }),
    );
  }
}
