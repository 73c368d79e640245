import { get } from 'node:http';
import type { HttpReply, HttpRequest } from './launcher.js';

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
