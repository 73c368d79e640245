import { readdirSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { listen } from './servers.js';

/*
 * A scripted stand-in for a model provider. No model is behind it. A script is a list of replies, whose last one
 * repeats, or a function from a request to a reply. A reply is one of:
 *
 *   { text }                  words, which end the turn
 *   { shell }                 a call of the CLI's shell tool
 *   { write, content }        a call of its file tool
 *   { tool, input }           a call of any tool, by the CLI's own name
 *   { empty: true }           a finished response with nothing in it
 *   { thinks: true }          a finished response with nothing but reasoning
 *   { text, stop }            words that the provider ends as 'refused', or as 'capped' at the output limit
 *   { malformed: true }       a call of the shell tool whose arguments are not JSON
 *   { silent: true }          a stream that opens and then says nothing
 *   { endless: true }         words that never stop
 *   { error, retryAfter }     429, 401, 413, 500, 'subscription' or 'overflow'
 *
 * and may set `usage`, and the `model` that it claims to come from.
 * Each file in model-server/ speaks one wire protocol, and exports:
 *
 *   serves(path)
 *   read(body, path)               -> { model, effort, aside }; a request that is `aside` takes no reply of the script
 *   refusal(error)                 -> { status, headers, body }
 *   stream(reply, request, usage)  -> { opening, rest, word }: events, of which `word` is one that can repeat
 *   billed(usage)                  optional: what is left of `usage` in a protocol that lacks a bucket
 *   encode(events, path)           optional: their bytes, where they are not server-sent events
 *   FIXED                          optional: path -> the JSON that always answers it
 */

const folder = new URL('./model-server/', import.meta.url);
const PROTOCOLS = await Promise.all(readdirSync(folder).map((name) => import(new URL(name, folder).href)));

/** When a scripted subscription limit ends, in seconds since 1970. */
export const RESETS_AT = Math.floor(Date.now() / 1000) + 7200;

/** Different for each request and bucket, so that no miscount gives the right sum. `output` includes `reasoning`. */
const usageOf = (number) => ({
  input: 100 + number,
  cacheRead: 1000 + 10 * number,
  cacheWrite: 30 + number,
  output: 50 + 3 * number,
  reasoning: 7,
});

const frame = (event) =>
  typeof event === 'string' ? event : `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;

/**
 * `requests` logs each one to a model as { number, path, headers, body, text, model, effort, aside, usage }, and
 * `arrivals` every request as { path, headers }.
 */
export async function modelServer(script) {
  const requests = [];
  const arrivals = [];
  let taken = 0;
  const next = (request) => (Array.isArray(script) ? script[Math.min(taken++, script.length - 1)] : script(request));

  const server = await listen(async (incoming, response) => {
    const { url: path, headers } = incoming;
    arrivals.push({ path, headers });
    const fixed = PROTOCOLS.find(({ FIXED }) => FIXED?.[path])?.FIXED[path];
    if (fixed) return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(fixed));
    const protocol = incoming.method === 'POST' && PROTOCOLS.find(({ serves }) => serves(path.split('?')[0]));
    const body = protocol && (await json(incoming).catch(() => null));
    if (!body) return response.writeHead(404).end();
    const number = requests.length + 1;
    const request = { number, path, headers, body, text: JSON.stringify(body), ...protocol.read(body, path) };
    requests.push(request);
    const reply = request.aside ? { text: 'Aside.' } : await next(request);

    if (reply.error) {
      const refusal = protocol.refusal(reply.error, RESETS_AT);
      const wait = reply.retryAfter === undefined ? {} : { 'retry-after': reply.retryAfter };
      response.writeHead(refusal.status, { 'content-type': 'application/json', ...refusal.headers, ...wait });
      return response.end(typeof refusal.body === 'string' ? refusal.body : JSON.stringify(refusal.body));
    }
    const answered = { ...request, model: reply.model ?? request.model };
    const whole = { ...usageOf(number), ...reply.usage };
    const usage = protocol.billed?.(whole) ?? whole;
    const { opening, rest, word } = protocol.stream(reply.endless ? { text: '' } : reply, answered, usage);
    response
      .writeHead(200, {
        'content-type': path.endsWith('-stream') ? 'application/vnd.amazon.eventstream' : 'text/event-stream',
      })
      .flushHeaders();
    if (reply.silent) return;
    const framed = (events) => protocol.encode?.(events, path) ?? events.map(frame).join('');
    response.write(framed(opening));
    if (reply.endless) {
      const timer = setInterval(() => response.write(frame(word)), 100);
      return response.on('close', () => clearInterval(timer));
    }
    request.usage = usage;
    response.end(framed(rest));
  });

  const total = (bucket, model) =>
    requests.reduce((sum, each) => sum + (!model || each.model === model ? (each.usage?.[bucket] ?? 0) : 0), 0);
  /** The tokens of all finished responses, or of one model's. */
  const billed = (model) =>
    Object.fromEntries(['input', 'cacheRead', 'cacheWrite', 'output'].map((bucket) => [bucket, total(bucket, model)]));
  return { ...server, requests, arrivals, billed };
}
