import { mapAt, parseJson } from '../base/json.js';
import { listOf } from '../base/text.js';
import type { Adapter, Misfit, Settings, SignIn, Start } from './adapter.js';
import { amount, type Fields, option, record, records, text } from './fields.js';
import { NO_RG, OpencodeReader } from './opencode-reader.js';
import { longestSilence } from './progress.js';

/** The providers that need no `baseUrl`. Any other is taken to speak OpenAI's Chat Completions API. */
const PROVIDERS = new Map([
  ['anthropic', { host: 'api.anthropic.com', key: 'ANTHROPIC_API_KEY' }],
  ['google', { host: 'generativelanguage.googleapis.com', key: 'GEMINI_API_KEY' }],
  ['openai', { host: 'api.openai.com', key: 'OPENAI_API_KEY' }],
  ['opencode', { host: 'opencode.ai', key: 'OPENCODE_API_KEY' }],
  ['openrouter', { host: 'openrouter.ai', key: 'OPENROUTER_API_KEY' }],
]);

/** `PROVIDER/MODEL`, where the model may have slashes of its own. */
function namesIn({ model = '' }: Settings): { provider: string; model: string } {
  const [provider = '', ...rest] = model.split('/');
  return { provider, model: rest.join('/') };
}

const providerOf = (seat: Settings) => PROVIDERS.get(namesIn(seat).provider);

/** The providers that opencode has for each cloud, and an example of a model's name there. */
const CLOUD_MODELS = {
  bedrock: { pattern: /^amazon-bedrock\//, like: 'amazon-bedrock/MODEL' },
  vertex: { pattern: /^google-vertex(-anthropic)?\//, like: 'google-vertex/MODEL' },
  azure: { pattern: /^azure\//, like: 'azure/DEPLOYMENT' },
};
const ANY_MODEL = { pattern: /^[^/]+\/./, like: 'openai/gpt-5.6-luna' };

function misfits({ model = '', cloud }: Settings): Misfit[] {
  const { pattern, like } = cloud?.provider ? CLOUD_MODELS[cloud.provider] : ANY_MODEL;
  const remedy = `Write it as PROVIDER/MODEL, such as ${like}.`;
  return pattern.test(model) ? [] : [{ key: 'model', cause: 'needs a provider and a model', remedy }];
}

/** The most that opencode asks of any model. A `limit` must state one. */
const LONGEST_OUTPUT = 32_000;
const SWITCHED_OFF = ['MODELS_FETCH', 'AUTOUPDATE', 'LSP_DOWNLOAD'];

/** It would otherwise fetch `rg`, which the sandbox refuses. It looks here when PATH has none. */
const RG_STAND_IN = { '.cache/opencode/bin/rg': `#!/bin/sh\necho '${NO_RG}' >&2\nexit 127\n` };

const SCHEMA_LINE = '{\n  "$schema": "https://opencode.ai/config.json",';
const withoutSchema = (before: string | null, after: string) =>
  before === null || before.includes('$schema')
    ? after
    : after.replace(SCHEMA_LINE, () => /^\s*\{/.exec(before)?.[0] ?? '{');
const ifCreated = (pattern: RegExp) => (before: string | null, after: string) =>
  before === null && pattern.test(after) ? null : after;

function configOf({ seat, servers }: Start) {
  const { provider, model } = namesIn(seat);
  const { effort, contextWindow: context } = seat;
  const known = PROVIDERS.has(provider) || seat.cloud !== undefined;
  const settings = {
    limit: context && { context, input: context, output: Math.min(LONGEST_OUTPUT, Math.floor(context / 4)) },
    variants: effort && !known ? { [effort]: { reasoningEffort: effort } } : undefined,
  };
  return {
    // A search runs at a third party, where no allowlist reaches.
    permission: { websearch: 'deny' },
    share: 'disabled',
    snapshot: false,
    mcp: Object.fromEntries(
      servers.map(({ name, ...server }) => [
        name,
        'url' in server
          ? { type: 'remote', url: server.url, oauth: false }
          : { type: 'local', command: [server.command, ...server.args] },
      ]),
    ),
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
function readSignIn(content: Fields, seat: Settings): SignIn | null {
  const { provider } = namesIn(seat);
  const entry = record(content[provider]);
  if (!text(entry.key) && !text(entry.access)) return null;
  const copy = entry.type === 'oauth' ? { ...entry, refresh: '' } : entry;
  return { copy: JSON.stringify({ [provider]: copy }), expiresAt: amount(entry.expires) || null };
}

export const opencode: Adapter = {
  program: 'opencode',
  package: 'opencode-ai',
  pins: ['effort', 'contextWindow'],
  misfits,
  hosts(seat) {
    const subscription = seat.auth?.file && namesIn(seat).provider === 'openai';
    return [providerOf(seat)?.host ?? [], subscription ? 'chatgpt.com' : []].flat();
  },
  clouds: ['bedrock', 'vertex', 'azure'],
  redirects: [],
  routine: ['*.npmjs.org', 'models.dev', 'models.opencode.ai'],
  keyVariables: (seat) => [providerOf(seat)?.key ?? []].flat(),
  signInFile: { usually: '~/.local/share/opencode/auth.json', read: readSignIn },
  bypasses: null,
  instructions: ['AGENTS.md', 'CLAUDE.md'],
  skills: {
    folder: '.config/opencode/skills',
    async offered(ask) {
      const skills = parseJson(await ask(['debug', 'skill']));
      return Array.isArray(skills) ? (path) => records(skills).some(({ location }) => location === path) : null;
    },
  },
  shadows({ kind, name }) {
    if (kind === 'instructions') return name === 'CLAUDE.md' ? [{ path: 'AGENTS.md' }] : [];
    // Of two skills with one name it keeps whichever it reads last, which differs from run to run.
    const folders = kind === 'skill' ? ['.opencode/skills', '.opencode/skill', '.claude/skills', '.agents/skills'] : [];
    return folders.map((folder) => ({ path: `${folder}/${name}/SKILL.md` }));
  },
  helpers: { rg: 'Install ripgrep.' },
  ownEdits: {
    ...Object.fromEntries(
      ['', '.opencode/'].flatMap((folder) =>
        ['json', 'jsonc'].map((type) => [`${folder}opencode.${type}`, withoutSchema]),
      ),
    ),
    '.opencode/.gitignore': ifCreated(/^node_modules\npackage\.json\n/),
    '.opencode/package.json': ifCreated(/@opencode-ai\/plugin/),
    '.opencode/package-lock.json': ifCreated(/@opencode-ai\/plugin/),
  },

  prerequisites(seat) {
    if (seat.baseUrl || seat.cloud || providerOf(seat)) return [];
    const message = `The address of the provider ${JSON.stringify(namesIn(seat).provider)} is not known.`;
    return [{ message, remedy: `Give a "baseUrl", or use one of ${listOf([...PROVIDERS.keys()])}.` }];
  },

  /** It passes over a variant that the model lacks without a word. */
  async unapplied(seat, ask) {
    if (seat.effort === undefined || !(seat.cloud || providerOf(seat))) return null;
    const listing = await ask(['models', namesIn(seat).provider, '--verbose']);
    const entry = `\n${listing}`.split(`\n${seat.model}\n`)[1]?.split('\n}')[0];
    const variants = Object.keys(mapAt(parseJson(`${entry}}`), 'variants'));
    if (variants.includes(seat.effort)) return null;
    const known = variants.length > 0 ? `It has ${listOf(variants)}.` : 'It lists none for that model.';
    return `opencode has no effort ${JSON.stringify(seat.effort)} for ${seat.model}. ${known}`;
  },

  invoke(start) {
    const { seat, credential, conversation } = start;
    const byKey = credential?.key && { [namesIn(seat).provider]: { type: 'api', key: credential.key } };
    const file = credential?.file ?? null;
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
        OPENCODE_CONFIG_CONTENT: JSON.stringify(configOf(start)),
      },
      files: { '.local/share/opencode/auth.json': byKey ? JSON.stringify(byKey) : file, ...RG_STAND_IN },
    };
  },

  wrote: (line) =>
    (line.sessionID !== undefined && line.part !== undefined) || record(line.info).projectID !== undefined,
  reader: (context) => new OpencodeReader(context),
};
