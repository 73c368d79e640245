import { dirname, join } from 'node:path';
import { findProgram } from '../../sandbox/programs.js';
import type { Cli, Credential, TurnSetting } from '../cli/description.js';
import { amount, option, record, text } from '../cli/fields.js';
import { retries } from '../cli/patience.js';
import { pinsOf, unapplied } from './pins.js';
import { ClaudeReader } from './reader.js';

const KEY_VARIABLES = ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'];
const INSTRUCTIONS = ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.claude/**'];

function signIn(credential: Credential | null): Record<string, string> {
  // It will not start without a key, even for a server that wants none.
  if (credential === null) return { ANTHROPIC_API_KEY: 'none' };
  if ('file' in credential) return { CLAUDE_CODE_OAUTH_TOKEN: credential.file };
  const { key, variable } = credential;
  if (KEY_VARIABLES.includes(variable)) return { [variable]: key };
  return { [key.startsWith('sk-ant-oat') ? 'CLAUDE_CODE_OAUTH_TOKEN' : 'ANTHROPIC_API_KEY']: key };
}

const foldersAbove = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];

/** Given on the command line, they win over the repository's own. */
function settingsOf({ seat, session }: TurnSetting) {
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
    // A search runs at the provider, where no allowlist reaches.
    permissions: { deny: ['WebSearch'] },
    env: { CLAUDE_CODE_EFFORT_LEVEL: seat.effort, ANTHROPIC_BASE_URL: seat.baseUrl },
    ...(session.sandboxed ? {} : { sandbox }),
  };
}

export const claude: Cli = {
  program: 'claude',
  package: '@anthropic-ai/claude-code',
  hosts: () => ['api.anthropic.com'],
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

  prerequisites(_seat, { sandboxed }) {
    const needed = sandboxed || process.platform !== 'linux' ? [] : ['bwrap', 'socat'];
    return needed
      .filter((program) => !findProgram(program))
      .map((program) => ({
        message: `Without the engine's sandbox claude must use its own, which needs ${program}.`,
        remedy: `Install ${program === 'bwrap' ? 'bubblewrap' : program}.`,
      }));
  },

  unapplied,

  invoke(setting) {
    const { seat, session, credential, conversation } = setting;
    const ownSandbox = ['--permission-mode', 'acceptEdits', '--permission-prompts', 'none'];
    return {
      args: [
        ...['--print', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'],
        ...(session.sandboxed ? ['--dangerously-skip-permissions'] : ownSandbox),
        ...option('--settings', JSON.stringify(settingsOf(setting))),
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
        ...signIn(credential),
      },
      files: {},
    };
  },

  reader: (request, progress) => new ClaudeReader(request, progress),
};
