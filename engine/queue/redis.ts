import { type ChainableCommander, Redis } from 'ioredis';
import { codeOf, messageOf } from '../base/refusal.js';
import { Outage } from './outage.js';
import { KEYS } from './protocol.js';
import type { RedisAddress } from './settings.js';

const TIMEOUT_MS = 5000;
/** A worker says every few seconds that it listens. */
const LISTENING_SECONDS = 15;

export const retryStrategy = (tries: number): number => Math.min(tries * 100, 1000);

/** A connection to Redis on which a command fails at once, as an `Outage`, and is never sent again unasked. */
export class RedisConnection {
  readonly redis: Redis;
  /** Why the connection is down. A command that is refused meanwhile does not say. */
  #cause: unknown;

  private constructor(readonly address: RedisAddress) {
    this.redis = new Redis({
      ...address.options,
      ...{ lazyConnect: true, enableOfflineQueue: false, autoResendUnfulfilledCommands: false },
      ...{ connectTimeout: TIMEOUT_MS, commandTimeout: TIMEOUT_MS, retryStrategy },
    });
    this.redis.on('error', (error) => {
      this.#cause = error;
    });
  }

  static async open(address: RedisAddress): Promise<RedisConnection> {
    const connection = new RedisConnection(address);
    try {
      await connection.ask(async (redis) => {
        await redis.connect();
        // A database that does not exist is only an event to ioredis, which goes on in database 0.
        if (connection.#cause) throw connection.#cause;
        await redis.ping();
      });
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  async ask<T>(question: (redis: Redis) => Promise<T>): Promise<T> {
    try {
      return await question(this.redis);
    } catch (error) {
      const cause = this.redis.status === 'ready' ? error : (this.#cause ?? error);
      const why = codeOf(cause) ?? messageOf(cause);
      const { label } = this.address;
      throw /NOAUTH|WRONGPASS/.test(why)
        ? new Outage(`Redis at ${label} wants another password.`, 'Export it as FAIRTRIAL_QUEUE_PASSWORD.')
        : new Outage(`Redis at ${label} cannot be used (${why}).`, 'Start it, or correct --queue.');
    }
  }

  /** Runs commands as one transaction, and returns their replies. */
  atOnce<T extends unknown[]>(commands: (multi: ChainableCommander) => ChainableCommander): Promise<T> {
    return this.ask(async (redis) => {
      const replies = (await commands(redis.multi()).exec()) ?? [];
      for (const [error] of replies) if (error) throw error;
      return replies.map(([, reply]) => reply) as T;
    });
  }

  /** By the clock of Redis, since those of the machines may differ. */
  async #now(): Promise<number> {
    return Number((await this.ask((redis) => redis.time()))[0]);
  }

  async announce(worker: string): Promise<void> {
    const now = await this.#now();
    await this.atOnce((multi) =>
      multi
        .zremrangebyscore(KEYS.workers, 0, now)
        .zadd(KEYS.workers, now + LISTENING_SECONDS, worker)
        .expire(KEYS.workers, LISTENING_SECONDS),
    );
  }

  /** The ids of the workers that are listening, busy or not. */
  async workers(): Promise<string[]> {
    const now = await this.#now();
    return this.ask((redis) => redis.zrangebyscore(KEYS.workers, now, '+inf'));
  }

  close(): void {
    this.redis.disconnect();
  }
}
