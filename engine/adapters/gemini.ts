import { basename } from 'node:path';
import { mapAt, parseJson, textsAt } from '../base/json.js';
import type { Adapter, Reader, ReaderContext, Reading, Start } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, asText, dateOf, type Fields, option, record, records, text, textOf } from './fields.js';
import { retries } from './progress.js';
import { ToolCalls } from './tool-calls.js';
import type { Item, Shadow } from './treatment.js';
import { type Call, fitToTotal, LEAD, SUBAGENT, tokensIn, type Usage } from './usage.js';

const SUBSCRIPTION_HOST = 'cloudcode-pa.googleapis.com';
const SIGN_IN = '.gemini/oauth_creds.json';

function signIn({ seat: { baseUrl, cloud, env }, credential }: Start): Record<string, string> {
  if (cloud) return { GOOGLE_GENAI_USE_VERTEXAI: 'true' };
  if (credential?.file !== undefined) {
    const endpoint: Record<string, string> = baseUrl ? { CODE_ASSIST_ENDPOINT: baseUrl } : {};
    // A company's account works only with the project that pays for it.
    const project =
      env?.GOOGLE_CLOUD_PROJECT ?? process.env.GOOGLE_CLOUD_PROJECT ?? process.env.GOOGLE_CLOUD_PROJECT_ID;
    const billed: Record<string, string> = project ? { GOOGLE_CLOUD_PROJECT: project } : {};
    return { GOOGLE_GENAI_USE_GCA: 'true', GOOGLE_CLOUD_ACCESS_TOKEN: credential.file, ...endpoint, ...billed };
  }
  // It will not start without a key, even for a server that wants none.
  return { GEMINI_API_KEY: credential?.key ?? 'none', ...(baseUrl ? { GOOGLE_GEMINI_BASE_URL: baseUrl } : {}) };
}

function settingsOf({ seat, credential, servers, variables }: Start) {
  const byKey = seat.cloud ? 'vertex-ai' : 'gemini-api-key';
  const env = Object.fromEntries(variables.map((name) => [name, `$${name}`]));
  const repeats = retries();
  return {
    general: { enableAutoUpdate: false, maxAttempts: repeats === undefined ? undefined : repeats + 1 },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: credential?.file ? 'oauth-personal' : byKey } },
    // By itself it reads only the first, and a study of AGENTS.md would measure nothing.
    context: { fileName: ['GEMINI.md', 'AGENTS.md'] },
    // These act at the provider, where no allowlist reaches.
    tools: { exclude: ['google_web_search', 'web_fetch'] },
    mcpServers: Object.fromEntries(
      servers.map(({ name, ...server }) => [name, 'url' in server ? { httpUrl: server.url } : { ...server, env }]),
    ),
  };
}

/** gemini takes a leading `/word` for a command. Only the repository's own are meant as such. */
function promptOf({ prompt, workspace }: Start): string {
  const name = /^\s*\/(\S+)/.exec(prompt)?.[1]?.replaceAll(':', '/');
  return name && workspace(`.gemini/commands/${name}.toml`) !== null ? prompt : asText(prompt);
}

/** A repository's settings and skills win over those in the home. */
function shadows({ kind, name }: Item): Shadow[] {
  const setting = (holds: (settings: Fields) => boolean): Shadow => ({
    path: '.gemini/settings.json',
    when: (text) => holds(record(parseJson(text))),
  });
  const lacks = (list: unknown) => list !== undefined && ![list].flat().includes(name);
  const has = (list: unknown) => [list].flat().includes(name);
  if (kind === 'instructions')
    return [setting(({ context }) => name !== 'GEMINI.md' && lacks(record(context).fileName))];
  if (kind === 'mcp') {
    return [
      setting(
        ({ mcp, mcpServers }) => lacks(record(mcp).allowed) || has(record(mcp).excluded) || name in record(mcpServers),
      ),
    ];
  }
  const namesakes = ['.gemini', '.agents'].map((folder) => ({ path: `${folder}/skills/${name}/SKILL.md` }));
  return [...namesakes, setting(({ skills }) => record(skills).enabled === false || has(record(skills).disabled))];
}

export const gemini: Adapter = {
  program: 'gemini',
  package: '@google/gemini-cli',
  pins: [],
  hosts: ({ auth }) => [auth?.file ? SUBSCRIPTION_HOST : 'generativelanguage.googleapis.com'],
  clouds: ['vertex'],
  redirects: ['GOOGLE_GEMINI_BASE_URL', 'GOOGLE_GENAI_USE_VERTEXAI'],
  routine: ['play.googleapis.com', 'oauth2.googleapis.com', 'www.googleapis.com'],
  keyVariables: () => ['GEMINI_API_KEY'],
  signInFile: {
    usually: `~/${SIGN_IN}`,
    read: ({ access_token: token, expiry_date: expiry }) =>
      typeof token === 'string' ? { copy: token, expiresAt: amount(expiry) } : null,
    // Its token lasts an hour. Google's refresh token stays valid when it is used, so the user stays signed in.
    renewal: (content, home) => ({
      path: SIGN_IN,
      args: ['--list-sessions'],
      env: { GEMINI_CLI_HOME: home, GEMINI_CLI_NO_RELAUNCH: 'true', GOOGLE_GENAI_USE_GCA: 'true', NO_BROWSER: 'true' },
      files: {
        [SIGN_IN]: JSON.stringify({ ...content, expiry_date: 1 }),
        '.gemini/settings.json': JSON.stringify({
          general: { enableAutoUpdate: false },
          privacy: { usageStatisticsEnabled: false },
        }),
      },
    }),
  },
  // Elsewhere its sandbox is a container, which lacks the study's toolchain.
  bypasses: process.platform === 'darwin' ? /^--(no-)?sandbox|^-s/ : null,
  instructions: ['GEMINI.md', 'AGENTS.md'],
  skills: {
    folder: '.agents/skills',
    async offered(ask) {
      const listing = await ask(['skills', 'list']);
      const enabled = listing.split('\n\n').filter((entry) => entry.includes('[Enabled]'));
      return /Discovered|No skills/.test(listing) ? (path) => enabled.some((entry) => entry.includes(path)) : null;
    },
  },
  shadows,

  invoke(start) {
    const { seat, session, conversation } = start;
    return {
      args: [
        ...['--output-format', 'stream-json', '--yolo'],
        ...option('--model', seat.model),
        ...option('--resume', text(conversation)),
        ...(seat.args ?? []),
      ],
      env: {
        GEMINI_CLI_HOME: session.seen.home,
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
        GEMINI_CLI_NO_RELAUNCH: 'true',
        GEMINI_SANDBOX: session.sandboxed ? 'false' : 'sandbox-exec',
        ...signIn(start),
      },
      stdin: promptOf(start),
      files: { '.gemini/settings.json': JSON.stringify(settingsOf(start)) },
    };
  },

  wrote: (line) => line.projectHash !== undefined || (line.type === 'init' && line.session_id !== undefined),
  reader: (context) => new GeminiReader(context),
};

/** Its input count includes the cache, and its output count leaves out thinking, which only the total has. */
function usageOf(total: unknown, input: unknown, cached: unknown): Usage | null {
  const [all, read, cacheRead] = [amount(total), amount(input), amount(cached) ?? 0];
  if (!all || read === null) return null;
  return { input: amount(read - cacheRead), cacheRead, cacheWrite: 0, output: amount(all - read), cost: null };
}

/** Reads `gemini --output-format stream-json`. */
class GeminiReader implements Reader {
  readonly #tools: ToolCalls;
  readonly #readChats: () => void;
  /** By id, since a chat's record repeats a message each time that it grows. */
  readonly #requests = new Map<unknown, Call>();
  readonly #totals: (Usage & { model: string })[] = [];
  readonly #delegated = new Map<unknown, Fields>();
  #result: Fields | null = null;
  #error: string | undefined;
  #session: string | undefined;
  /** Whose chat a saved log has come to. */
  #savedKind: string | undefined;
  /** The first message of the chat, which holds the instruction files. */
  #opening: string | undefined;
  #words = '';
  #reply = '';
  #contextTokens: number | undefined;

  constructor(private readonly context: ReaderContext) {
    this.#tools = new ToolCalls(context);
    this.#readChats = context.follow('.gemini/tmp', (line, file) =>
      this.#recorded(line, basename(file).startsWith('session-')),
    );
  }

  event(event: Fields): void {
    if (event.type === 'init') this.#session = text(event.session_id);
    else if (event.type === 'result') this.#ended(event);
    else if (event.type === 'message' && event.role === 'assistant') {
      this.context.progress.heard();
      this.#words += text(event.content) ?? '';
    } else if (event.type === 'tool_use') {
      this.#endWords();
      this.#tools.start(event.tool_id, event.tool_name, event.parameters);
    } else if (event.type === 'tool_result') {
      this.poll();
      // A command that fails is a "success" too, and a file that was read has no output here.
      const failed = event.status === 'error' || undefined;
      this.#tools.end(event.tool_id, text(event.output) || text(record(event.error).message) || null, failed);
    } else if (event.type === 'error') {
      this.#error = text(event.message);
      this.context.note({ type: 'notice', text: this.#error ?? '' });
    }
  }

  saved(line: Fields): void {
    if (line.projectHash !== undefined) this.#savedKind = text(line.kind) ?? 'main';
    const own = this.#savedKind !== 'subagent';
    const [at, words] = [dateOf(line.timestamp), textOf(line.content)];
    // Older versions keep a chat as one object.
    for (const message of records(line.messages)) this.saved(message);
    if ((line.type === 'user' || line.role === 'user') && own && !/^(<session_context>|$)/.test(words)) {
      this.context.note({ type: 'prompt', kind: 'prompt', text: words, at });
    } else if (line.type === 'gemini') {
      if (own && words !== '' && !this.#requests.has(line.id)) this.context.note({ type: 'reply', text: words, at });
      for (const call of records(line.toolCalls)) this.#delegated.set(call.id, call);
      this.#recorded(line, own);
    } else this.event(line);
  }

  diagnostic(line: string): void {
    if (/^Attempt \d+ failed/.test(line)) this.context.progress.troubled(providerError(line));
  }

  poll(): void {
    this.#readChats();
  }

  loaded({ kind, name, text: wanted = '' }: Item): boolean | null {
    if (kind !== 'instructions' || !this.#opening?.startsWith('<session_context>')) return null;
    const paths = [...this.#opening.matchAll(/^--- Context from: (.*) ---$/gm)].map(([, path]) => path);
    return this.#opening.includes(wanted) || paths.some((path) => path?.endsWith(`/${name}`));
  }

  finish(exitCode: number | null): Reading {
    this.#endWords();
    for (const [id, call] of this.#delegated) {
      const outputs = records(call.result).flatMap((part) => textsAt(part, 'functionResponse', 'response', 'output'));
      const output = text(call.resultDisplay) || outputs.join('\n') || null;
      this.#tools.start(id, call.name, call.args, dateOf(call.timestamp));
      if (call.result) this.#tools.end(id, output, call.status === 'error' || undefined);
    }
    this.#tools.finish();
    const calls = [...this.#requests.values()];
    const fitted = this.#totals.flatMap((total) =>
      fitToTotal(
        calls.filter(({ model }) => model === total.model),
        total,
        LEAD,
      ),
    );
    return {
      calls: fitted.length > 0 ? fitted : calls,
      whole: fitted.length > 0 || this.#savedKind !== undefined,
      ending: this.#result && this.#endingOf(this.#result, exitCode),
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#session,
    };
  }

  #ended(result: Fields): void {
    this.#result = result;
    this.#endWords();
    for (const [model, fields] of Object.entries(mapAt(result, 'stats', 'models'))) {
      const { total_tokens: total, input_tokens: input, cached } = record(fields);
      const usage = usageOf(total, input, cached);
      if (usage) this.#totals.push({ ...usage, model });
    }
  }

  #endWords(): void {
    if (this.#words === '') return;
    [this.#reply, this.#words] = [this.#words, ''];
    this.context.note({ type: 'reply', text: this.#reply });
  }

  #recorded(line: Fields, own: boolean): void {
    if (line.type === 'user' && own) this.#opening ??= textOf(line.content);
    if (line.type !== 'gemini') return;
    if (!own) for (const call of records(line.toolCalls)) this.#delegated.set(call.id, call);
    const { total, input, cached } = record(line.tokens);
    const usage = usageOf(total, input, cached);
    if (!usage) return;
    this.#requests.set(line.id, {
      ...usage,
      model: text(line.model),
      role: own ? LEAD : SUBAGENT,
      at: dateOf(line.timestamp),
    });
    if (!own) return;
    this.context.progress.answeredBy(text(line.model));
    this.#contextTokens = tokensIn(usage);
  }

  #endingOf(result: Fields, exitCode: number | null): Ending {
    if (result.status === 'success') return { status: 'ok' };
    const error = record(result.error);
    const detail = text(error.message) ?? this.#error ?? 'gemini named no cause.';
    // The other CLIs end such a turn normally, and whether it was empty is decided alike for all.
    if (!result.error && /empty response( with|\.|$)|empty text response|no final response/i.test(detail))
      return { status: 'ok' };
    if (/^Fatal(TurnLimited|ToolExecution)/.test(text(error.type) ?? '')) {
      return { status: 'fail', reason: 'crashed', detail };
    }
    // It exits with the HTTP status, modulo 256.
    return providerError(detail, exitCode !== null && exitCode >= 400 - 256 ? exitCode + 256 : null);
  }
}
