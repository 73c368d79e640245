import { delimiter } from 'node:path';
import { tempDir } from './files.js';
import { binOf, isInstalled, PINNED } from './install-clis.js';
import { modelServer } from './model-server.js';
import { hasSandbox } from './programs.js';
import { run } from './study.js';

/* Real agent CLIs, with a dummy key and a scratch home, and no network but a scripted model server. */

export const KEY = 'dummy-key-5f1c9a7e3b';

/** What points each CLI at a scripted server. */
const SEATS = {
  codex: (url) => ({ model: 'gpt-5.6-luna', baseUrl: `${url}/v1` }),
  claude: (url) => ({ model: 'claude-opus-4-6', baseUrl: url }),
  opencode: (url) => ({ model: 'scripted/model', baseUrl: `${url}/v1` }),
  gemini: (url) => ({ model: 'gemini-2.5-pro', baseUrl: url }),
};

/** Those that have an adapter of their own. Copilot is driven through `agent: acp`. */
export const CLIS = Object.keys(SEATS);

/** Without the CLI or a sandbox, its tests skip with a notice on a user's machine. In CI they run, and fail. */
export function hasCli(name) {
  if (process.env.CI || isInstalled(name)) return hasSandbox();
  console.warn(`Skipping the tests that need ${name}. Install it with "node test/support/install-clis.js ${name}".`);
  return false;
}

/** The `env` for any fairtrial command that runs such seats. */
export const cliEnv = (more = {}) => ({
  PATH: [...new Set(Object.keys(PINNED).map(binOf)), process.env.PATH].join(delimiter),
  HOME: tempDir(),
  DUMMY_KEY: KEY,
  FAIRTRIAL_RETRIES: '0',
  ...more,
});

/** An arm, a reviewer or a judge, and the server of its own that answers it from `script`. */
export async function scriptedCli(name, script, settings = {}) {
  const server = await modelServer(script);
  return { server, seat: { agent: name, ...SEATS[name](server.url), auth: { env: 'DUMMY_KEY' }, ...settings } };
}

/** As `run`, always in the sandbox, which keeps the CLIs off the network. */
export const runWithClis = (spec, { env, ...options } = {}) =>
  run({ ...spec, isolation: { ...spec.isolation, sandbox: 'required' } }, { ...options, env: cliEnv(env) });

/** Arm -> a script, or { script, ...settings }, as the `arms` of a study and each one's server. */
export async function scriptedArms(name, scripts) {
  const arms = {};
  const servers = {};
  for (const [arm, entry] of Object.entries(scripts)) {
    const { script, ...settings } = entry.script ? entry : { script: entry };
    ({ seat: arms[arm], server: servers[arm] } = await scriptedCli(name, script, settings));
  }
  return { arms, servers };
}

/** Runs one trial for each script, with no retry. The result also has `servers`. */
export async function runScripts(name, scripts, spec = {}, options = {}) {
  const { arms, servers } = await scriptedArms(name, scripts);
  const limits = { attempts: 1, backoff: 0, ...spec.limits };
  return Object.assign(await runWithClis({ ...spec, arms, limits }, options), { servers });
}

/** opencode and gemini take seconds to start. Their turns are always tested, and the rest by `npm run test:all`. */
export const THOROUGHLY_TESTED = process.env.FAIRTRIAL_TEST_ALL ? CLIS : ['codex', 'claude'];
