import { parseJson } from '../../base/json.js';
import { listOf } from '../../base/text.js';
import type { Seat } from '../../spec/types.js';
import type { Cli, SignIn, TurnSetting } from '../cli/description.js';
import { amount, option, record, text } from '../cli/fields.js';
import { longestSilence } from '../cli/patience.js';
import { namesIn, PROVIDERS, providerOf } from './providers.js';
import { OpencodeReader } from './reader.js';

/** The most that opencode asks of any model. A `limit` must state one. */
const LONGEST_OUTPUT = 32_000;
const SWITCHED_OFF = ['MODELS_FETCH', 'AUTOUPDATE', 'LSP_DOWNLOAD'];

function configOf({ seat }: TurnSetting) {
  const { provider, model } = namesIn(seat);
  const { effort, contextWindow: context } = seat;
  const known = PROVIDERS.has(provider);
  const settings = {
    limit: context && { context, input: context, output: Math.min(LONGEST_OUTPUT, Math.floor(context / 4)) },
    variants: effort && !known ? { [effort]: { reasoningEffort: effort } } : undefined,
  };
  return {
    // A search runs at a third party, where no allowlist reaches.
    permission: { websearch: 'deny' },
    share: 'disabled',
    snapshot: false,
    enabled_providers: [provider],
    provider: {
      [provider]: {
        npm: known ? undefined : '@ai-sdk/openai-compatible',
        // Stdout does not tell a stream that has stopped from a command that is running.
        options: { baseURL: seat.baseUrl, chunkTimeout: Math.ceil(longestSilence() * 1000) },
        models: { [model]: settings },
      },
    },
  };
}

/** The file has every provider's sign-in, and a trial gets only its own. */
function readSignIn(content: Record<string, unknown>, seat: Seat): SignIn | null {
  const { provider } = namesIn(seat);
  const entry = record(content[provider]);
  if (!text(entry.key) && !text(entry.access)) return null;
  const copy = entry.type === 'oauth' ? { ...entry, refresh: '' } : entry;
  return { copy: JSON.stringify({ [provider]: copy }), expiresAt: amount(entry.expires) || null };
}

export const opencode: Cli = {
  program: 'opencode',
  package: 'opencode-ai',
  hosts(seat) {
    const subscription = seat.auth && 'file' in seat.auth && namesIn(seat).provider === 'openai';
    return [providerOf(seat)?.host ?? [], subscription ? 'chatgpt.com' : []].flat();
  },
  routine: ['*.npmjs.org', 'models.dev'],
  keyVariables: (seat) => [providerOf(seat)?.key ?? []].flat(),
  signInFile: { usually: '~/.local/share/opencode/auth.json', read: readSignIn },
  bypasses: null,

  prerequisites(seat) {
    if (seat.baseUrl || providerOf(seat)) return [];
    const message = `The address of the provider ${JSON.stringify(namesIn(seat).provider)} is not known.`;
    return [{ message, remedy: `Give a "baseUrl", or use one of ${listOf([...PROVIDERS.keys()])}.` }];
  },

  /** It passes over a variant that the model lacks without a word. */
  async unapplied(seat, ask) {
    if (seat.effort === undefined || !providerOf(seat)) return null;
    const listing = await ask(['models', namesIn(seat).provider, '--verbose']);
    const entry = `\n${listing}`.split(`\n${seat.model}\n`)[1]?.split('\n}')[0];
    const variants = Object.keys(record(record(parseJson(`${entry}}`)).variants));
    if (variants.includes(seat.effort)) return null;
    const known = variants.length > 0 ? `It has ${listOf(variants)}.` : 'It lists none for that model.';
    return `opencode has no effort ${JSON.stringify(seat.effort)} for ${seat.model}. ${known}`;
  },

  invoke(setting) {
    const { seat, credential, conversation } = setting;
    const byKey = credential &&
      'key' in credential && { [namesIn(seat).provider]: { type: 'api', key: credential.key } };
    const file = credential && 'file' in credential ? credential.file : null;
    return {
      args: [
        // Without a title it pays for one, in a request that it never reports.
        ...['run', '--format', 'json', '--auto', '--title', 'Task', '--print-logs', '--log-level', 'INFO'],
        ...option('--model', seat.model),
        ...option('--variant', seat.effort),
        ...option('--session', text(conversation)),
        ...(seat.args ?? []),
      ],
      env: {
        ...Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
        // A subscription's sign-in is a plugin.
        ...(file ? {} : { OPENCODE_DISABLE_DEFAULT_PLUGINS: '1' }),
        OPENCODE_CONFIG_CONTENT: JSON.stringify(configOf(setting)),
      },
      files: { '.local/share/opencode/auth.json': byKey ? JSON.stringify(byKey) : file },
    };
  },

  reader: (request, progress) => new OpencodeReader(request, progress),
};
