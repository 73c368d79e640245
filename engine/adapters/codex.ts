import { join } from 'node:path';
import { parseJson } from '../base/json.js';
import type { Adapter, SignIn, Start } from './adapter.js';
import { CodexReader } from './codex-reader.js';
import { amount, type Fields, option, record, text } from './fields.js';
import { retries } from './progress.js';

const CODEX_HOME = '.codex';
const KEY = 'CODEX_API_KEY';

function gatewayOf({ seat, credential }: Start): Fields {
  const gateway = {
    name: 'gateway',
    base_url: seat.baseUrl ?? `https://${seat.cloud?.resource}.openai.azure.com/openai/v1`,
    env_key: credential?.key ? KEY : undefined,
    requires_openai_auth: credential?.file !== undefined,
    request_max_retries: retries(),
    stream_max_retries: retries(),
  };
  const keys = Object.entries(gateway).map(([key, value]) => [`model_providers.gateway.${key}`, value]);
  return { model_provider: 'gateway', ...Object.fromEntries(keys) };
}

function serversOf({ servers, variables }: Start): Record<string, unknown> {
  const settings = servers.flatMap(({ name, ...server }) =>
    Object.entries('url' in server ? server : { ...server, env_vars: variables }).map(([key, value]) => [
      `mcp_servers.${name}.${key}`,
      value,
    ]),
  );
  // By itself it waits a second for a server, and then asks the model without its tools.
  const grace = servers.length > 0 ? { mcp_optional_startup_grace_ms: 30_000 } : {};
  return { ...grace, ...Object.fromEntries(settings) };
}

function configOf(start: Start): string {
  const { seat, session } = start;
  const ownSandbox = {
    sandbox_mode: 'workspace-write',
    'sandbox_workspace_write.writable_roots': [session.seen.own],
    'sandbox_workspace_write.exclude_slash_tmp': true,
  };
  const config = {
    model_reasoning_effort: seat.effort,
    model_context_window: seat.contextWindow,
    // A profile could reset PATH.
    allow_login_shell: false,
    'features.shell_snapshot': false,
    // These act at the provider, where no allowlist reaches, or come with the user's account.
    web_search: 'disabled',
    'features.apps': false,
    'features.plugins': false,
    'features.unbounded_connection_retries': false,
    // It would ask for the list of models before each turn, which takes seconds.
    'features.api_key_model_discovery': false,
    'analytics.enabled': false,
    check_for_update_on_startup: false,
    cli_auth_credentials_store: 'file',
    'shell_environment_policy.exclude': [KEY],
    ...(session.sandboxed ? {} : ownSandbox),
    ...(seat.baseUrl || seat.cloud?.provider === 'azure' ? gatewayOf(start) : {}),
    ...(seat.cloud?.provider === 'bedrock' ? { model_provider: 'amazon-bedrock' } : {}),
    ...serversOf(start),
  };
  // JSON's strings, numbers and lists are also TOML's.
  const lines = Object.entries(config).filter(([, value]) => value !== undefined);
  return lines.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join('');
}

function readSignIn(content: Fields): SignIn | null {
  const tokens = record(content.tokens);
  const access = text(tokens.access_token);
  if (!access) return text(content.OPENAI_API_KEY) ? { copy: JSON.stringify(content), expiresAt: null } : null;
  const expiry = amount(record(parseJson(Buffer.from(access.split('.')[1] ?? '', 'base64url').toString())).exp);
  // codex wants both fields, and tries to refresh a sign-in that looks old.
  const copy = { ...content, tokens: { ...tokens, refresh_token: '' }, last_refresh: new Date().toISOString() };
  return { copy: JSON.stringify(copy), expiresAt: expiry && expiry * 1000 };
}

export const codex: Adapter = {
  program: 'codex',
  package: '@openai/codex',
  pins: ['effort', 'contextWindow'],
  hosts: ({ auth }) => (auth?.file ? ['chatgpt.com', 'gov.chatgpt.com', 'api.openai.com'] : ['api.openai.com']),
  clouds: ['bedrock', 'azure'],
  redirects: ['OPENAI_BASE_URL'],
  routine: ['chatgpt.com', '*.chatgpt.com', 'auth.openai.com'],
  keyVariables: () => ['OPENAI_API_KEY', KEY],
  signInFile: { usually: '~/.codex/auth.json', read: readSignIn },
  bypasses: /^--(dangerously-bypass-approvals-and-sandbox|yolo)$|danger-full-access/,
  instructions: ['AGENTS.override.md', 'AGENTS.md'],
  skills: { folder: '.agents/skills' },
  shadows: ({ name, kind }) =>
    kind === 'instructions' && name === 'AGENTS.md' ? [{ path: 'AGENTS.override.md' }] : [],
  // A standalone install keeps the host of its tools beside it, and its own `rg` and `bwrap` one folder up.
  companions: (program) =>
    ['codex-code-mode-host', '../codex-package.json', '../codex-path', '../codex-resources'].map((path) =>
      join(program, '..', path),
    ),

  invoke(start) {
    const { seat, session, credential, conversation } = start;
    const thread = text(conversation);
    return {
      args: [
        ...['exec', '--json', '--strict-config', '--skip-git-repo-check'],
        ...(session.sandboxed ? ['--dangerously-bypass-approvals-and-sandbox'] : []),
        ...option('--model', seat.model),
        ...(seat.args ?? []),
        ...(thread ? ['resume', thread] : []),
        '-',
      ],
      env: {
        CODEX_HOME: join(session.seen.home, CODEX_HOME),
        ...(credential?.key ? { [KEY]: credential.key } : {}),
      },
      files: {
        [`${CODEX_HOME}/config.toml`]: configOf(start),
        [`${CODEX_HOME}/auth.json`]: credential?.file ?? null,
      },
    };
  },

  wrote: ({ type }) => /^(session_meta|response_item|thread\.started|item\.completed)$/.test(String(type)),
  reader: (context) => new CodexReader(context),
};
