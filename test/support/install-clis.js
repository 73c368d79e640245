import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/* `node test/support/install-clis.js [NAME...]` installs the agent CLIs that the tests drive, outside the checkout. */

export const PINNED = {
  codex: { package: '@openai/codex', version: '0.177.3' },
  claude: { package: '@anthropic-ai/claude-code', version: '2.1.358' },
  opencode: { package: 'opencode-ai', version: '1.19.5' },
  gemini: { package: '@google/gemini-cli', version: '0.72.0' },
};

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairtrial-test-clis');
const prefixOf = (name) => process.env.FAIRTRIAL_TEST_CLIS || join(CACHE, `${name}-${PINNED[name].version}`);

export const binOf = (name) => join(prefixOf(name), 'node_modules/.bin');
export const isInstalled = (name) => existsSync(join(binOf(name), name));

function install(name) {
  if (process.env.FAIRTRIAL_TEST_CLIS)
    throw new Error(`FAIRTRIAL_TEST_CLIS is set, and ${binOf(name)} has no ${name}.`);
  // An install that is cut short must not pass for a whole one.
  const draft = `${prefixOf(name)}.${process.pid}`;
  mkdirSync(draft, { recursive: true });
  try {
    const wanted = `${PINNED[name].package}@${PINNED[name].version}`;
    execFileSync('npm', ['install', '--prefix', draft, '--no-audit', '--no-fund', wanted], { stdio: 'inherit' });
    if (!isInstalled(name)) renameSync(draft, prefixOf(name));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PINNED);
  for (const name of names) if (!isInstalled(name)) install(name);
}
