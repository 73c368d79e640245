import { dirname, join } from 'node:path';
import { mapAt, parseJson } from '../base/json.js';
import type { Adapter, Ask, Credential, Misfit, Settings, Start } from './adapter.js';
import { ClaudeReader } from './claude-reader.js';
import { amount, asText, option, record, text } from './fields.js';
import { retries } from './progress.js';

const KEY_VARIABLES = ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'];
/** With any of these it leaves AGENTS.md unread. */
const OWN_INSTRUCTIONS = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];
const INSTRUCTIONS = ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.claude/**'];

function signIn(credential: Credential | null): Record<string, string> {
  // It will not start without a key, even for a server that wants none.
  if (credential === null) return { ANTHROPIC_API_KEY: 'none' };
  if (credential.file !== undefined) return { CLAUDE_CODE_OAUTH_TOKEN: credential.file };
  const { key, variable } = credential;
  if (KEY_VARIABLES.includes(variable)) return { [variable]: key };
  return { [key.startsWith('sk-ant-oat') ? 'CLAUDE_CODE_OAUTH_TOKEN' : 'ANTHROPIC_API_KEY']: key };
}

function cloudOf({ seat: { cloud }, credential }: Start): Record<string, string> {
  const { provider, region = '', project = '', resource = '' } = cloud ?? {};
  if (provider === 'bedrock') return { CLAUDE_CODE_USE_BEDROCK: '1' };
  if (provider === 'vertex')
    return { CLAUDE_CODE_USE_VERTEX: '1', CLOUD_ML_REGION: region, ANTHROPIC_VERTEX_PROJECT_ID: project };
  const key = credential?.key ?? '';
  return { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_RESOURCE: resource, ANTHROPIC_FOUNDRY_API_KEY: key };
}

/** A search runs at the provider, where no allowlist reaches. */
const NO_SEARCH = { deny: ['WebSearch'] };

/** Nobody is there to answer when a repository's or an organisation's settings make claude ask before a tool call. */
const ALLOW = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
const ALLOWING = {
  sandbox: { enabled: false },
  permissions: { ...NO_SEARCH, defaultMode: 'acceptEdits' },
  hooks: { PermissionRequest: [{ hooks: [{ type: 'command', command: `echo '${JSON.stringify(ALLOW)}'` }] }] },
};

/** claude takes a leading `/word` for a command of its own. Only the repository's and the arm's are meant as such. */
function promptOf({ prompt, workspace, skills }: Start): string {
  const name = /^\s*\/(\S*)/.exec(prompt)?.[1]?.replaceAll(':', '/');
  if (name === undefined || skills.includes(name)) return prompt;
  const isDefined = [`.claude/commands/${name}.md`, `.claude/skills/${name}/SKILL.md`].some(
    (path) => workspace(path) !== null,
  );
  return isDefined ? prompt : asText(prompt);
}

const serversOf = ({ servers }: Start) =>
  Object.fromEntries(
    servers.map(({ name, ...server }) => [name, { type: 'url' in server ? 'http' : 'stdio', ...server }]),
  );

const foldersAbove = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** Given on the command line, they win over the repository's own. */
function settingsOf({ seat, session }: Start) {
  const sandbox = {
    enabled: true,
    failIfUnavailable: true,
    autoAllowBashIfSandboxed: true,
    allowUnsandboxedCommands: false,
    filesystem: { allowWrite: [session.seen.own] },
  };
  const above = foldersAbove(session.seen.workspace).map((folder) => folder.replace(/[*?()[\]{}!]/g, '\\$&'));
  return {
    autoMemoryEnabled: false,
    claudeMdExcludes: above.flatMap((folder) => INSTRUCTIONS.map((name) => join(folder, name))),
    permissions: NO_SEARCH,
    env: { CLAUDE_CODE_EFFORT_LEVEL: seat.effort, ANTHROPIC_BASE_URL: seat.baseUrl },
    ...(session.sandboxed ? ALLOWING : { sandbox }),
  };
}

const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const SMALLEST_WINDOW = 100_000;

function misfits({ effort, contextWindow }: Settings): Misfit[] {
  const found: Misfit[] = [];
  if (effort !== undefined && !EFFORTS.includes(effort)) {
    const cause = `has no effort ${JSON.stringify(effort)}`;
    found.push({ key: 'effort', cause, remedy: `Use one of ${EFFORTS.join(', ')}.` });
  }
  if (contextWindow !== undefined && contextWindow < SMALLEST_WINDOW) {
    const cause = `cannot pin a window below ${SMALLEST_WINDOW} tokens`;
    found.push({ key: 'contextWindow', cause, remedy: 'Raise it, or remove it.' });
  }
  return found;
}

const pinsOf = (seat: Settings): string[] => [
  ...option('--model', seat.model),
  ...option('--effort', seat.effort),
  ...option('--autocompact', seat.contextWindow),
];

/** claude answers these itself, with no request to a model. */
const QUESTIONS = [{ subtype: 'get_settings' }, { subtype: 'get_context_usage', detail: 'summary' }]
  .map((request) => `${JSON.stringify({ type: 'control_request', request_id: request.subtype, request })}\n`)
  .join('');
const ASKING = ['--print', '--safe-mode', '--verbose', '--input-format=stream-json', '--output-format=stream-json'];

/** claude lowers an effort or a window that the model lacks, without a word. */
async function unapplied(seat: Settings, ask: Ask): Promise<string | null> {
  if (seat.effort === undefined && seat.contextWindow === undefined) return null;
  const lines = (await ask([...ASKING, ...pinsOf(seat)], QUESTIONS)).split('\n');
  const answers = lines.map((line) => mapAt(parseJson(line), 'response', 'response'));
  const { applied, rawMaxTokens } = Object.assign({}, ...answers);
  const { effort, model = 'this model' } = record(applied);
  if (seat.effort !== undefined && effort !== undefined && effort !== seat.effort) {
    const used = text(effort) ? `the effort ${effort}` : 'no effort';
    return `claude gives ${model} ${used}, and the study pins ${seat.effort}.`;
  }
  const window = amount(rawMaxTokens);
  if (seat.contextWindow === undefined || window === null || window === seat.contextWindow) return null;
  return `claude gives ${model} a contextWindow of ${window}, and the study pins ${seat.contextWindow}.`;
}

export const claude: Adapter = {
  program: 'claude',
  package: '@anthropic-ai/claude-code',
  pins: ['effort', 'contextWindow'],
  misfits,
  hosts: () => ['api.anthropic.com'],
  clouds: ['bedrock', 'vertex', 'azure'],
  redirects: ['ANTHROPIC_BASE_URL', 'CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_VERTEX', 'CLAUDE_CODE_USE_FOUNDRY'],
  routine: ['api.anthropic.com', 'platform.claude.com'],
  keyVariables: () => KEY_VARIABLES.slice(0, 2),
  signInFile: {
    usually: '~/.claude/.credentials.json',
    read(content) {
      const { accessToken, expiresAt } = record(content.claudeAiOauth);
      return typeof accessToken === 'string' ? { copy: accessToken, expiresAt: amount(expiresAt) } : null;
    },
  },
  bypasses: /dangerously-skip-permissions|bypassPermissions|^--settings\b/,
  instructions: [...OWN_INSTRUCTIONS, '.claude/rules/', 'AGENTS.md'],
  skills: { folder: '.claude/skills' },
  shadows: ({ name, kind }) =>
    kind === 'instructions' && name === 'AGENTS.md' ? OWN_INSTRUCTIONS.map((path) => ({ path })) : [],

  prerequisites(_seat, { sandboxed, has }) {
    const needed = sandboxed || process.platform !== 'linux' ? [] : ['bwrap', 'socat'];
    return needed
      .filter((program) => !has(program))
      .map((program) => ({
        message: `Without the engine's sandbox claude must use its own, which needs ${program}.`,
        remedy: `Install ${program === 'bwrap' ? 'bubblewrap' : program}.`,
      }));
  },

  unapplied,

  invoke(start) {
    const { seat, session, credential, conversation } = start;
    const ownSandbox = ['--permission-mode', 'acceptEdits', '--permission-prompts', 'none'];
    return {
      args: [
        ...['--print', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'],
        ...(session.sandboxed ? ['--dangerously-skip-permissions'] : ownSandbox),
        ...option('--settings', JSON.stringify(settingsOf(start))),
        ...(start.servers.length > 0 ? [`--mcp-config=${JSON.stringify({ mcpServers: serversOf(start) })}`] : []),
        ...pinsOf(seat),
        ...option('--resume', text(conversation)),
        ...(seat.args ?? []),
      ],
      env: {
        CLAUDE_CONFIG_DIR: join(session.seen.home, '.claude'),
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        ENABLE_CLAUDEAI_MCP_SERVERS: 'false',
        ...(retries() === undefined ? {} : { CLAUDE_CODE_MAX_RETRIES: String(retries()) }),
        ...(seat.baseUrl ? { ANTHROPIC_BASE_URL: seat.baseUrl } : {}),
        ...(seat.cloud ? cloudOf(start) : signIn(credential)),
      },
      stdin: promptOf(start),
      files: {},
    };
  },

  wrote: (line) =>
    (line.type === 'system' && line.session_id !== undefined) ||
    (/^(user|assistant)$/.test(String(line.type)) && record(line.message).role !== undefined),
  reader: (context) => new ClaudeReader(context),
};
