import { createWriteStream, openAsBlob, renameSync, rmSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { AwsClient } from 'aws4fetch';
import { digestFile } from '../base/digest.js';
import { isDiskFull } from '../base/disk.js';
import { codeOf, messageOf } from '../base/refusal.js';
import { randomName } from '../base/scratch.js';
import { Outage } from './outage.js';
import { SET_STORE_KEY, storeCredentials } from './settings.js';

/** For the start of an answer. A transfer may take as long as it keeps moving. */
const ANSWER_MS = 10_000;

/** The store answered, and does not have the bytes that a digest names. */
export class BadObject extends Error {}

/** An S3-compatible store. An object's name ends in the SHA-256 of its content. */
export class Bucket {
  readonly #client = new AwsClient({ ...storeCredentials(), service: 's3' });

  constructor(readonly url: string) {}

  /** Throws unless the bucket exists and the key opens it. */
  async probe(): Promise<void> {
    await (await this.#send('GET', `probe-${randomName()}`))?.body?.cancel();
  }

  /** Null if there is no such object. */
  async sizeOf(folder: string, digest: string): Promise<number | null> {
    const response = await this.#send('HEAD', `${folder}/${digest}`);
    return response && Number(response.headers.get('content-length'));
  }

  async put(folder: string, digest: string, file: string): Promise<void> {
    const upload = { body: await openAsBlob(file), headers: { 'x-amz-content-sha256': digest } };
    const response = await this.#send('PUT', `${folder}/${digest}`, upload);
    if (!response) throw this.#outage('HTTP 404');
    await response.body?.cancel();
  }

  /** `file` appears whole and verified, or not at all. */
  async get(folder: string, digest: string, file: string): Promise<void> {
    const response = await this.#send('GET', `${folder}/${digest}`);
    if (!response) throw new BadObject(`The store at ${this.url} has no object ${folder}/${digest}.`);
    // Beside the file, under a short name: its own may be as long as a name can be.
    const draft = file.replace(/[^/]*$/, `.${randomName()}.tmp`);
    try {
      await pipeline(response.body ?? [], createWriteStream(draft, { flush: true })).catch((error) => {
        throw isDiskFull(error) || error.path ? error : this.#outage(reasonOf(error));
      });
      if (digestFile(draft) !== digest) throw new BadObject(`The object ${folder}/${digest} differs from its digest.`);
      renameSync(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
  }

  async remove(folder: string, digest: string): Promise<void> {
    await (await this.#send('DELETE', `${folder}/${digest}`))?.body?.cancel();
  }

  /** Null: no such object. */
  async #send(method: string, key: string, upload?: RequestInit): Promise<Response | null> {
    const late = new AbortController();
    const timer = upload ? undefined : setTimeout(() => late.abort(new Error('no answer')), ANSWER_MS);
    let response: Response;
    let code: string | undefined;
    try {
      // A redirect would take the signed request to a host that the user never named.
      const request = await this.#client.sign(`${this.url}/${key}`, { method, redirect: 'manual', ...upload });
      response = await fetch(request, { signal: late.signal });
      if (response.ok) return response;
      // Only the code is shown: the rest of an S3 error repeats the request's key and token.
      code = /<Code>(\w{1,60})<\/Code>/.exec(await response.text())?.[1];
    } catch (error) {
      throw this.#outage(reasonOf(error));
    } finally {
      clearTimeout(timer);
    }
    const { status } = response;
    if (status === 404 && (code === 'NoSuchKey' || method === 'HEAD')) return null;
    if (code === 'NoSuchBucket') throw this.#outage('no such bucket', 'Create the bucket, or correct --store.');
    const remedy = remedyFor(response, code ?? '', Boolean(this.#client.sessionToken));
    throw this.#outage([`HTTP ${status}`, code].filter(Boolean).join(' '), remedy);
  }

  #outage(why: string, remedy = 'Start it, or correct --store.'): Outage {
    return new Outage(`The store at ${this.url} cannot be used (${why}).`, remedy);
  }
}

/** What to do about an error of the store. The answer to a HEAD has no body, and so no `code`. */
function remedyFor({ status, headers }: Response, code: string, isTemporary: boolean): string | undefined {
  const region = /^[\w-]{1,40}$/.exec(headers.get('x-amz-bucket-region') ?? '')?.[0];
  if (/Token/.test(code) || (isTemporary && status === 400 && code === '')) {
    return (
      'AWS_SESSION_TOKEN has expired or is not valid. Export fresh AWS credentials and start again, ' +
      `or give a key that lasts in ${SET_STORE_KEY}.`
    );
  }
  if (status < 400 || code === 'AuthorizationHeaderMalformed') {
    return region
      ? `The bucket is in ${region}. Give that region's address in --store, and set FAIRTRIAL_STORE_REGION=${region}.`
      : "Give the bucket's own address in --store, since no redirect is followed, and its region in FAIRTRIAL_STORE_REGION.";
  }
  if (code === 'RequestTimeTooSkewed') return "Set this machine's clock.";
  if (status === 401 || status === 403 || /Key|Signature|Authorization/.test(code)) {
    return `Check ${SET_STORE_KEY}, and FAIRTRIAL_STORE_REGION if the bucket has one.`;
  }
  return status === 429 || status >= 500 ? 'The store is failing or overloaded. Try again later.' : undefined;
}

/** All that fetch itself says is "fetch failed". */
function reasonOf(error: unknown): string {
  const cause = (error as Error).cause ?? error;
  return codeOf(cause) ?? messageOf(cause);
}
