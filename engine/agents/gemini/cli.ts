import type { Cli, TurnSetting } from '../cli/description.js';
import { amount, option, text } from '../cli/fields.js';
import { retries } from '../cli/patience.js';
import { GeminiReader } from './reader.js';

const SUBSCRIPTION_HOST = 'cloudcode-pa.googleapis.com';

function signIn({ seat: { baseUrl }, credential }: TurnSetting): Record<string, string> {
  if (credential && 'file' in credential) {
    const endpoint: Record<string, string> = baseUrl ? { CODE_ASSIST_ENDPOINT: baseUrl } : {};
    return { GOOGLE_GENAI_USE_GCA: 'true', GOOGLE_CLOUD_ACCESS_TOKEN: credential.file, ...endpoint };
  }
  // It will not start without a key, even for a server that wants none.
  return { GEMINI_API_KEY: credential?.key ?? 'none', ...(baseUrl ? { GOOGLE_GEMINI_BASE_URL: baseUrl } : {}) };
}

function settingsOf({ credential }: TurnSetting) {
  const repeats = retries();
  return {
    general: { enableAutoUpdate: false, maxAttempts: repeats === undefined ? undefined : repeats + 1 },
    privacy: { usageStatisticsEnabled: false },
    security: { auth: { selectedType: credential && 'file' in credential ? 'oauth-personal' : 'gemini-api-key' } },
    // By itself it reads only the first, and a study of AGENTS.md would measure nothing.
    context: { fileName: ['GEMINI.md', 'AGENTS.md'] },
    // These act at the provider, where no allowlist reaches.
    tools: { exclude: ['google_web_search', 'web_fetch'] },
  };
}

export const gemini: Cli = {
  program: 'gemini',
  package: '@google/gemini-cli',
  hosts: ({ auth }) => [auth && 'file' in auth ? SUBSCRIPTION_HOST : 'generativelanguage.googleapis.com'],
  routine: ['play.googleapis.com', 'oauth2.googleapis.com', 'www.googleapis.com'],
  keyVariables: () => ['GEMINI_API_KEY'],
  signInFile: {
    usually: '~/.gemini/oauth_creds.json',
    read: ({ access_token: token, expiry_date: expiry }) =>
      typeof token === 'string' ? { copy: token, expiresAt: amount(expiry) } : null,
  },
  // Elsewhere its sandbox is a container, which lacks the study's toolchain.
  bypasses: process.platform === 'darwin' ? /^--(no-)?sandbox|^-s/ : null,

  invoke(setting) {
    const { seat, session, conversation } = setting;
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
        ...signIn(setting),
      },
      files: { '.gemini/settings.json': JSON.stringify(settingsOf(setting)) },
    };
  },

  reader: (request, progress) => new GeminiReader(request, progress),
};
