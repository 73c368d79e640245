import type { Seat } from '../../spec/types.js';

/** The providers that need no `baseUrl`. Any other is taken to speak OpenAI's Chat Completions API. */
export const PROVIDERS = new Map([
  ['anthropic', { host: 'api.anthropic.com', key: 'ANTHROPIC_API_KEY' }],
  ['google', { host: 'generativelanguage.googleapis.com', key: 'GEMINI_API_KEY' }],
  ['openai', { host: 'api.openai.com', key: 'OPENAI_API_KEY' }],
  ['opencode', { host: 'opencode.ai', key: 'OPENCODE_API_KEY' }],
  ['openrouter', { host: 'openrouter.ai', key: 'OPENROUTER_API_KEY' }],
]);

/** `PROVIDER/MODEL`, where the model may have slashes of its own. */
export function namesIn({ model = '' }: Seat): { provider: string; model: string } {
  const [provider = '', ...rest] = model.split('/');
  return { provider, model: rest.join('/') };
}

export const providerOf = (seat: Seat) => PROVIDERS.get(namesIn(seat).provider);
