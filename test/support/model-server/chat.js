import { refusal as refusalOfResponses } from './responses.js';

/* OpenAI's Chat Completions API, with the tools of opencode. */

export const serves = (path) => path.endsWith('/chat/completions');

export const read = (body) => ({ model: body.model, effort: body.reasoning_effort, aside: !body.tools?.length });

export const billed = (usage) => ({ ...usage, cacheWrite: 0 });

export function refusal(error, resetsAt) {
  if (error !== 'overflow') return refusalOfResponses(error, resetsAt);
  const message = "This model's maximum context length is 128000 tokens.";
  return { status: 400, body: { error: { type: 'invalid_request_error', code: 'context_length_exceeded', message } } };
}

function deltaFor(reply, { number }) {
  const use = (name, input, json = JSON.stringify(input)) => ({
    tool_calls: [{ index: 0, id: `call_${number}`, type: 'function', function: { name, arguments: json } }],
  });
  if (reply.malformed) return use('bash', null, '{"command": ');
  if (reply.thinks) return { reasoning_content: 'Hmm.' };
  if (reply.shell) return use('bash', { command: reply.shell, description: 'A command', ...reply.input });
  if (reply.write) return use('write', { filePath: reply.write, content: reply.content });
  if (reply.tool) return use(reply.tool, reply.input);
  return reply.empty ? {} : { content: reply.text };
}

export function stream(reply, request, { input, cacheRead, output, reasoning }) {
  const chunk = (delta, finish = null) => ({
    id: `chat_${request.number}`,
    object: 'chat.completion.chunk',
    model: request.model,
    choices: [{ index: 0, delta, finish_reason: finish }],
  });
  const delta = deltaFor(reply, request);
  const stop = { refused: 'content_filter', capped: 'length' }[reply.stop] ?? 'stop';
  const usage = {
    prompt_tokens: input + cacheRead,
    prompt_tokens_details: { cached_tokens: cacheRead },
    completion_tokens: output,
    completion_tokens_details: { reasoning_tokens: reasoning },
    total_tokens: input + cacheRead + output,
  };
  return {
    opening: [chunk({ role: 'assistant' })],
    word: chunk({ content: 'word ' }),
    rest: [chunk(delta), { ...chunk({}, delta.tool_calls ? 'tool_calls' : stop), usage }, 'data: [DONE]\n\n'],
  };
}
