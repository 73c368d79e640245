/* Google's Gemini API, and the wrapping of it that a subscription uses, with the tools of gemini. */

export const serves = (path) => path.endsWith(':streamGenerateContent');

export const read = (body, path) => ({ model: body.model ?? /models\/([^:]+)/.exec(path)[1] });

export const GOOGLE_TOKEN = 'dummy-google-token-3c9d1e';
const TOKEN = { access_token: GOOGLE_TOKEN, expires_in: 3599, token_type: 'Bearer' };

export const FIXED = {
  '/token': TOKEN,
  '/oauth2/v4/token': TOKEN,
  '/tokeninfo': { expires_in: 3599, scope: '' },
  '/v1internal:loadCodeAssist': { currentTier: { id: 'standard-tier' }, cloudaicompanionProject: 'scripted' },
};

export const billed = (usage) => ({ ...usage, cacheWrite: 0 });

export function refusal(error) {
  const [code, status, message] = {
    401: [401, 'UNAUTHENTICATED', 'API key not valid. Please pass a valid API key.'],
    413: [413, 'INVALID_ARGUMENT', 'Request payload size exceeds the limit.'],
    429: [429, 'RESOURCE_EXHAUSTED', 'Resource has been exhausted (e.g. check quota).'],
    500: [500, 'INTERNAL', 'An internal error has occurred.'],
    subscription: [429, 'RESOURCE_EXHAUSTED', 'You exceeded your current quota.'],
    overflow: [400, 'INVALID_ARGUMENT', 'The input token count exceeds the maximum number of tokens allowed.'],
  }[error];
  const daily = {
    '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
    violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }],
  };
  return { status: code, body: { error: { code, status, message, details: error === 'subscription' ? [daily] : [] } } };
}

function partsFor(reply) {
  const use = (name, args) => [{ functionCall: { name, args } }];
  if (reply.shell) return use('run_shell_command', { command: reply.shell, ...reply.input });
  if (reply.write) return use('write_file', { file_path: reply.write, content: reply.content });
  if (reply.tool) return use(reply.tool, reply.input);
  if (reply.thinks) return [{ thought: true, text: '**Thinking** Hmm.' }];
  return reply.empty || reply.malformed ? [] : [{ text: reply.text }];
}

export function stream(reply, request, { input, cacheRead, output, reasoning }) {
  const wrap = (response) => (request.body.request ? { response } : response);
  const chunk = (parts, finishReason) => ({
    responseId: `response_${request.number}`,
    modelVersion: request.model,
    candidates: [{ index: 0, content: { role: 'model', parts }, finishReason }],
  });
  const stop = { refused: 'SAFETY', capped: 'MAX_TOKENS' }[reply.stop] ?? 'STOP';
  const usageMetadata = {
    promptTokenCount: input + cacheRead,
    cachedContentTokenCount: cacheRead,
    candidatesTokenCount: output - reasoning,
    thoughtsTokenCount: reasoning,
    totalTokenCount: input + cacheRead + output,
  };
  return {
    opening: [],
    word: wrap(chunk([{ text: 'word ' }])),
    rest: [wrap({ ...chunk(partsFor(reply), reply.malformed ? 'MALFORMED_FUNCTION_CALL' : stop), usageMetadata })],
  };
}
