import { isIP } from 'node:net';
import { invalid, unmet } from '../base/refusal.js';

/* Addresses and credentials. No message repeats a URL as it was given, since it may hold a password. */

export interface QueueOptions {
  /** A `redis://` or `rediss://` URL. Attempts then go to the workers that listen there. */
  queue?: string;
  /** The URL of a bucket, or of a folder in one, that this machine and the workers can reach. */
  store?: string;
  /** Seconds that a worker, Redis or the store may be silent. The default is 60. */
  patience?: number;
  /** Called with news that is no receipt, such as that no worker is listening. */
  onNotice?(text: string): void;
}

function parse(text: string, protocols: string[]): URL | null {
  const url = URL.canParse(text) ? new URL(text) : null;
  return url?.hostname && protocols.includes(url.protocol) && !url.search && !url.hash ? url : null;
}

export function redisAddress(text: string) {
  const url = parse(text, ['redis:', 'rediss:']);
  if (!url || !/^\/?\d*$/.test(url.pathname) || /%(?![0-9a-f]{2})/i.test(url.username + url.password)) {
    throw invalid(
      '--queue is not a Redis URL.',
      'Write it as redis://HOST:6379/0, or rediss://… for TLS. A password goes in FAIRTRIAL_QUEUE_PASSWORD.',
    );
  }
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return {
    label: `${url.protocol}//${url.host}${url.pathname}`,
    options: {
      host,
      port: Number(url.port || 6379),
      db: Number(url.pathname.slice(1)),
      username: decodeURIComponent(url.username) || undefined,
      password: decodeURIComponent(url.password) || process.env.FAIRTRIAL_QUEUE_PASSWORD || undefined,
      // Hosted Redis picks its certificate by the name that the client sends. TLS allows no address there.
      ...(url.protocol === 'rediss:' && { tls: { servername: isIP(host) ? undefined : host } }),
    },
  };
}
export type RedisAddress = ReturnType<typeof redisAddress>;

export function storeAddress(text: string): string {
  const url = parse(text, ['http:', 'https:']);
  if (!url || url.username || url.password) {
    throw invalid(
      '--store is not the URL of a bucket.',
      'Write it as https://HOST/BUCKET. Its key goes in FAIRTRIAL_STORE_KEY_ID and FAIRTRIAL_STORE_SECRET.',
    );
  }
  return url.href.replace(/\/+$/, '');
}

/** fairtrial's own variables come first, so that the AWS ones can belong to an agent. */
function storeKey() {
  const { env } = process;
  return env.FAIRTRIAL_STORE_KEY_ID || env.FAIRTRIAL_STORE_SECRET
    ? { accessKeyId: env.FAIRTRIAL_STORE_KEY_ID, secretAccessKey: env.FAIRTRIAL_STORE_SECRET }
    : {
        accessKeyId: env.AWS_ACCESS_KEY_ID,
        secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
        sessionToken: env.AWS_SESSION_TOKEN || undefined,
      };
}

export const SET_STORE_KEY = 'FAIRTRIAL_STORE_KEY_ID and FAIRTRIAL_STORE_SECRET';

export function storeCredentials() {
  const { accessKeyId, secretAccessKey, sessionToken } = storeKey();
  if (!accessKeyId || !secretAccessKey) throw unmet('There is no key for the store.', `Export ${SET_STORE_KEY}.`);
  const region = process.env.FAIRTRIAL_STORE_REGION || process.env.AWS_REGION || undefined;
  return { accessKeyId, secretAccessKey, sessionToken, region };
}

/** The values that open the queue and the store. */
export function credentialsOf({ options }: RedisAddress): string[] {
  const { secretAccessKey, sessionToken } = storeKey();
  return [options.password, secretAccessKey, sessionToken].flatMap((value) => value || []);
}
