import { gzipSync } from 'node:zlib';

/* Anthropic's Messages API, also as Vertex and Bedrock serve it, with the tools of claude. */

export const serves = (path) => /(\/v1\/messages|:streamRawPredict|\/invoke-with-response-stream)$/.test(path);

export const read = (body, path) => ({
  model: body.model ?? /models?\/([^:/]+)/.exec(path)[1],
  effort: body.output_config?.effort,
});

/** gzip ends with the checksum. `zlib.crc32` needs Node 20.15. */
const crc32 = (bytes) => gzipSync(bytes).subarray(-8).readUInt32LE();
const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
const withChecksum = (...parts) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
const header = (name, value) =>
  Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);

/** Bedrock wraps each event in a binary frame. */
export function encode(events, path) {
  if (!path.endsWith('-stream')) return undefined;
  const headers = Buffer.concat([header(':message-type', 'event'), header(':event-type', 'chunk')]);
  const frames = events.map((event) => {
    const body = Buffer.from(JSON.stringify({ bytes: Buffer.from(JSON.stringify(event)).toString('base64') }));
    return withChecksum(withChecksum(word(16 + headers.length + body.length), word(headers.length)), headers, body);
  });
  return Buffer.concat(frames);
}

export function refusal(error, resetsAt) {
  const [status, type, message] = {
    401: [401, 'authentication_error', 'invalid x-api-key'],
    413: [413, 'request_too_large', 'Request exceeds the maximum size'],
    429: [429, 'rate_limit_error', 'This request would exceed your rate limit.'],
    500: [500, 'api_error', 'Internal server error'],
    subscription: [429, 'rate_limit_error', "This request would exceed your account's rate limit."],
    overflow: [400, 'invalid_request_error', 'prompt is too long: 1200000 tokens > 1000000 maximum'],
  }[error];
  const limit = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-reset': resetsAt,
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
  };
  return { status, headers: error === 'subscription' ? limit : {}, body: { type: 'error', error: { type, message } } };
}

function blockFor(reply, { number }) {
  const use = (name, input, json = JSON.stringify(input)) => [
    { type: 'tool_use', id: `toolu_${number}`, name, input: {} },
    { type: 'input_json_delta', partial_json: json },
  ];
  if (reply.malformed) return use('Bash', null, '{"command": ');
  if (reply.thinks)
    return [
      { type: 'thinking', thinking: '', signature: 's' },
      { type: 'thinking_delta', thinking: 'Hmm.' },
    ];
  if (reply.shell) return use('Bash', { command: reply.shell, ...reply.input });
  if (reply.write) return use('Write', { file_path: reply.write, content: reply.content });
  if (reply.tool) return use(reply.tool, reply.input);
  return [
    { type: 'text', text: '' },
    { type: 'text_delta', text: reply.text },
  ];
}

export function stream(reply, request, { input, cacheRead, cacheWrite, output }) {
  const [block, delta] = blockFor(reply, request);
  const usage = { input_tokens: input, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite };
  const message = { id: `msg_${request.number}`, type: 'message', role: 'assistant', model: request.model };
  const content = (type, more) => (reply.empty ? [] : [{ type: `content_block_${type}`, index: 0, ...more }]);
  const cut = { refused: 'refusal', capped: 'max_tokens' }[reply.stop];
  const stop = { stop_reason: cut ?? (block.type === 'tool_use' ? 'tool_use' : 'end_turn') };
  return {
    opening: [
      { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
      ...content('start', { content_block: block }),
    ],
    word: { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'word ' } },
    rest: [
      ...content('delta', { delta }),
      ...content('stop'),
      { type: 'message_delta', delta: stop, usage: { output_tokens: output } },
      { type: 'message_stop' },
    ],
  };
}
