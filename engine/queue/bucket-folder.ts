import { statSync } from 'node:fs';
import { inParallel, Once } from '../base/tasks.js';
import type { Store } from '../receipts/store.js';
import type { Bucket } from './bucket.js';
import { type Patience, persist } from './outage.js';
import { KEEP_SECONDS, KEYS } from './protocol.js';
import type { RedisConnection } from './redis.js';

const TRANSFERS = 4;

export interface Servers {
  connection: RedisConnection;
  bucket: Bucket;
  patience: Patience;
}

/** One folder of the store. Redis lists what is put there, so that it can be cleared whoever died meanwhile. */
export class BucketFolder {
  readonly #sent = new Once<void>();

  constructor(
    private readonly servers: Servers,
    private readonly folder: string,
  ) {}

  /** `files` maps paths in `from` to digests. */
  send(from: Store, files: Record<string, string>): Promise<void> {
    const { connection, bucket, patience } = this.servers;
    const list = KEYS.objects(this.folder);
    return inParallel(Object.entries(files), TRANSFERS, ([path, sha256]) =>
      this.#sent.get(sha256, () => {
        const file = from.verified({ path, sha256 });
        return persist(async () => {
          await connection.atOnce((multi) => multi.sadd(list, sha256).expire(list, KEEP_SECONDS));
          if ((await bucket.sizeOf(this.folder, sha256)) !== statSync(file).size)
            await bucket.put(this.folder, sha256, file);
        }, patience);
      }),
    );
  }

  fetch(into: Store, files: Record<string, string>): Promise<void> {
    const { bucket, patience } = this.servers;
    return inParallel(Object.entries(files), TRANSFERS, ([path, sha256]) =>
      persist(() => bucket.get(this.folder, sha256, into.place(path)), patience),
    );
  }

  async clear(): Promise<void> {
    const { connection, bucket } = this.servers;
    const list = KEYS.objects(this.folder);
    const digests = (await connection.ask((redis) => redis.smembers(list))).filter((name) =>
      /^[0-9a-f]{64}$/.test(name),
    );
    await inParallel(digests, TRANSFERS, (digest) => bucket.remove(this.folder, digest));
    await connection.ask((redis) => redis.del(list));
  }
}
