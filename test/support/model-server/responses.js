/* OpenAI's Responses API, with the tools of codex. */

export const serves = (path) => path.endsWith('/responses');

export const read = (body) => ({ model: body.model, effort: body.reasoning?.effort });

export function refusal(error, resetsAt) {
  if (error === 'overflow') {
    const cause = { code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.' };
    const body = `data: ${JSON.stringify({ type: 'response.failed', response: { status: 'failed', error: cause } })}\n\n`;
    return { status: 200, headers: { 'content-type': 'text/event-stream' }, body };
  }
  const [status, body] = {
    401: [401, { type: 'invalid_request_error', code: 'invalid_api_key', message: 'Incorrect API key provided.' }],
    413: [413, { type: 'invalid_request_error', message: 'Request too large.' }],
    429: [429, { type: 'requests', code: 'rate_limit_exceeded', message: 'Rate limit reached.' }],
    500: [500, { type: 'server_error', message: 'The server had an error.' }],
    subscription: [429, { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt }],
  }[error];
  return { status, body: { error: body } };
}

function itemFor(reply, { number, text }) {
  const call = { id: `item_${number}`, call_id: `call_${number}`, status: 'completed' };
  const custom = (name, input) => ({ ...call, type: 'custom_tool_call', name, input });
  // The models that codex knows call their tools from JavaScript.
  const use = (name, input) =>
    /"name":"exec"/.test(text)
      ? custom('exec', `text(await tools.${name}(${JSON.stringify(input)}))`)
      : { ...call, type: 'function_call', name, arguments: JSON.stringify(input) };
  if (reply.malformed) return { ...call, type: 'function_call', name: 'exec_command', arguments: '{"cmd": ' };
  if (reply.thinks) return { id: call.id, type: 'reasoning', summary: [{ type: 'summary_text', text: 'Hmm.' }] };
  if (reply.shell) return use('exec_command', { cmd: reply.shell, ...reply.input });
  if (reply.write) {
    const lines = reply.content.trimEnd().replace(/^/gm, '+');
    return use('apply_patch', `*** Begin Patch\n*** Add File: ${reply.write}\n${lines}\n*** End Patch`);
  }
  if (reply.tool)
    return typeof reply.input === 'string' ? custom(reply.tool, reply.input) : use(reply.tool, reply.input);
  return { id: call.id, type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply.text }] };
}

export function stream(reply, request, { input, cacheRead, cacheWrite, output, reasoning }) {
  const response = { id: `resp_${request.number}`, model: request.model, created_at: 1 };
  const items = reply.empty ? [] : [itemFor(reply, request)];
  const usage = {
    input_tokens: input + cacheRead + cacheWrite,
    input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: reasoning },
    total_tokens: input + cacheRead + cacheWrite + output,
  };
  const incomplete_details = { reason: { refused: 'content_filter', capped: 'max_output_tokens' }[reply.stop] };
  const delta = (text) => ({ type: 'response.output_text.delta', item_id: items[0]?.id, output_index: 0, delta: text });
  return {
    opening: [
      { type: 'response.created', response },
      ...items.map((item) => ({ type: 'response.output_item.added', output_index: 0, item })),
    ],
    word: delta('word '),
    rest: [
      ...(reply.text ? [delta(reply.text)] : []),
      ...items.map((item) => ({ type: 'response.output_item.done', output_index: 0, item })),
      reply.stop
        ? { type: 'response.incomplete', response: { ...response, status: 'incomplete', incomplete_details, usage } }
        : { type: 'response.completed', response: { ...response, usage } },
    ],
  };
}
