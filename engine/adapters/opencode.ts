import { mapAt, parseJson } from '../base/json.js';
import { listOf } from '../base/text.js';
import type { Adapter, Ask, Misfit, Reader, ReaderContext, Reading, Settings, SignIn, Start } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, dateOf, type Fields, option, record, records, text } from './fields.js';
import { longestSilence } from './progress.js';
import { ToolCalls } from './tool-calls.js';
import type { Item } from './treatment.js';
import { type Call, LEAD, SUBAGENT, tokensIn, type Usage } from './usage.js';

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
const NO_RG = 'opencode needs rg for this tool, and it is not on PATH.';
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

const STEP = 'step';

const partsSince = (time: number): string => `
  select part.id, part.data, part.session_id as session, part.time_created as at,
    json_extract(message.data, '$.providerID') || '/' || json_extract(message.data, '$.modelID') as model
  from part join message on message.id = part.message_id
  where part.time_created >= ${time} and json_extract(part.data, '$.type') in ('tool', 'step-finish')
  order by part.time_created`;

function usageOf(step: Fields): Usage {
  const { input, output, reasoning, cache } = record(step.tokens);
  const written = amount(output);
  return {
    input: amount(input),
    cacheRead: amount(record(cache).read),
    cacheWrite: amount(record(cache).write),
    output: written === null ? null : written + (amount(reasoning) ?? 0),
    // A model whose price it does not know costs 0.
    cost: amount(step.cost) || null,
  };
}

/** Reads `opencode run --format json`, and its log on stderr. */
class OpencodeReader implements Reader {
  readonly #began = Date.now();
  readonly #tools: ToolCalls;
  readonly #calls: Call[] = [];
  readonly #seen = new Set<unknown>();
  #session: string | undefined;
  #error: Ending | null = null;
  #reply = '';
  #contextTokens: number | undefined;
  #delegated = false;
  #unmetered = false;
  readonly #unavailable = new Set<string>();

  constructor(private readonly context: ReaderContext) {
    this.#tools = new ToolCalls(context);
  }

  event(event: Fields): void {
    this.#session ??= text(event.sessionID);
    const part = record(event.part);
    if (event.type === 'error') this.#failed(record(event.error));
    else if (event.type === 'step_start') this.context.progress.busy(STEP);
    else if (event.type === 'text' && !part.synthetic) {
      this.#reply = text(part.text) ?? '';
      this.context.note({ type: 'reply', text: this.#reply });
    } else if (event.type === 'step_finish') {
      // It recovers from some errors, such as a full context.
      this.#error = null;
      this.#contextTokens = tokensIn(usageOf(part)) || undefined;
      this.context.progress.heard();
      this.context.progress.idle(STEP);
    }
    const model = this.context.progress.models.model ?? this.context.seat.model;
    this.#take(part, { model, role: LEAD, at: dateOf(event.timestamp) });
  }

  /** `opencode export` writes a session as one object. */
  saved(line: Fields): void {
    if (line.messages === undefined) this.event(line);
    for (const { info, parts } of records(line.messages)) {
      const { role, providerID, modelID, time } = record(info);
      const at = dateOf(record(time).created);
      for (const part of records(parts)) {
        const words = part.type === 'text' && !part.synthetic ? text(part.text) : undefined;
        if (words === undefined)
          this.#take(part, {
            model: `${providerID}/${modelID}`,
            role: record(line.info).parentID ? SUBAGENT : LEAD,
            at,
          });
        else if (role === 'user') this.context.note({ type: 'prompt', kind: 'prompt', text: words, at });
        else this.context.note({ type: 'reply', text: words, at });
      }
    }
  }

  loaded({ kind, name }: Item): boolean | null {
    return kind === 'mcp' && this.#unavailable.has(name) ? false : null;
  }

  diagnostic(line: string): void {
    const server = /message="server unavailable" key=(\S+)/.exec(line)?.[1];
    if (server) this.#unavailable.add(server);
    // Stdout calls this an error of its own server.
    const unknown = / error="ProviderModelNotFoundError: ([^"]*)/.exec(line)?.[1];
    if (unknown && !this.context.progress.acted) this.context.progress.refuse(unknown);
    const [, message, provider, model] =
      /message=(stream|"stream error") providerID=(\S+) modelID=(\S+)/.exec(line) ?? [];
    if (message === undefined) return;
    this.context.progress.started();
    const own = / mode=primary\b/.test(line);
    // A new request begins, or one has failed: either way nothing is running.
    if (own) this.context.progress.idle(STEP);
    if (message !== 'stream') {
      const cause = / error\.error="?(.*?)"?$/.exec(line)?.[1] ?? 'A request failed.';
      this.context.note({ type: 'notice', text: cause });
      this.context.progress.troubled(providerError(cause));
    } else if (own && !/ agent=compaction\b/.test(line)) this.context.progress.answeredBy(`${provider}/${model}`);
  }

  async finish(exitCode: number | null, ask: Ask): Promise<Reading> {
    // Stdout has nothing of sub-agents, nor of a command that was cut off.
    if (this.#delegated || (exitCode === null && this.context.progress.atWork)) {
      const rows = parseJson(await ask(['db', '--format', 'json', partsSince(this.#began)]));
      this.#unmetered ||= !Array.isArray(rows);
      for (const { id, data, model, session, at } of records(rows)) {
        const call = { model: text(model), role: session === this.#session ? LEAD : SUBAGENT, at: dateOf(at) };
        this.#take({ ...record(parseJson(text(data) ?? '')), id }, call);
      }
    }
    this.#tools.finish();
    const ending = exitCode === null ? null : (this.#error ?? this.#endingOf(exitCode));
    return {
      calls: this.#calls,
      whole: ending !== null && !this.#unmetered,
      ending,
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#session,
    };
  }

  /** It has no closing event, and exits with 1 after an error that it recovered from. */
  #endingOf(exitCode: number): Ending | null {
    const finished = exitCode === 0 || (exitCode === 1 && this.#reply !== '' && !this.context.progress.atWork);
    return finished && this.context.progress.trouble === null ? { status: 'ok' } : null;
  }

  #failed(error: Fields): void {
    const { message, statusCode } = record(error.data);
    const detail = text(message) ?? text(error.name) ?? 'opencode named no cause.';
    this.#error = providerError(detail, amount(statusCode));
    this.context.progress.idle(STEP);
  }

  #take(part: Fields, call: Pick<Call, 'model' | 'role' | 'at'>): void {
    if (this.#seen.has(part.id)) return;
    this.#seen.add(part.id);
    if (part.type === 'step-finish') {
      if (tokensIn(usageOf(part)) > 0) this.#calls.push({ ...usageOf(part), ...call });
      else this.#unmetered = true;
    } else if (part.type === 'tool') {
      const { status, input, output, error, metadata, time } = record(part.state);
      this.#delegated ||= part.tool === 'task';
      this.#tools.start(part.id, part.tool, input, dateOf(record(time).end));
      if (status === 'error' && text(error)?.includes(NO_RG)) this.context.progress.refuse(`${NO_RG} Install ripgrep.`);
      const failed = status === 'error' || Boolean(record(metadata).exit);
      if (status === 'completed' || failed) this.#tools.end(part.id, text(output) ?? text(error) ?? null, failed);
    }
  }
}
