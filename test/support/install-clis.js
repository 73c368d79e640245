import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/* `node test/support/install-clis.js [NAME...]` installs the agent CLIs that the tests drive, outside the checkout. */

/** `postinstall`: that script puts the program in place, and npm may skip one that is not allowed by name. */
export const PINNED = {
  codex: { package: '@openai/codex', version: '0.177.3' },
  claude: { package: '@anthropic-ai/claude-code', version: '2.1.358', postinstall: true },
  opencode: { package: 'opencode-ai', version: '1.19.5', postinstall: true },
  gemini: { package: '@google/gemini-cli', version: '0.72.0' },
  copilot: { package: '@github/copilot', version: '1.0.102' },
};

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairtrial-test-clis');
const prefixOf = (name) => process.env.FAIRTRIAL_TEST_CLIS || join(CACHE, `${name}-${PINNED[name].version}`);

export const binOf = (name) => join(prefixOf(name), 'node_modules/.bin');
export const isInstalled = (name) => existsSync(join(binOf(name), name));

function assertStarts(name, prefix) {
  const home = join(prefix, 'home');
  mkdirSync(home);
  const options = { env: { PATH: process.env.PATH, HOME: home }, cwd: home, encoding: 'utf8' };
  const said = execFileSync(join(prefix, 'node_modules/.bin', name), ['--version'], options);
  if (!said.includes(PINNED[name].version)) throw new Error(`${name} is installed, but gives its version as: ${said}`);
  rmSync(home, { recursive: true });
}

function install(name) {
  if (process.env.FAIRTRIAL_TEST_CLIS)
    throw new Error(`FAIRTRIAL_TEST_CLIS is set, and ${binOf(name)} has no ${name}.`);
  // An install that is cut short must not pass for a whole one.
  const draft = `${prefixOf(name)}.${process.pid}`;
  mkdirSync(draft, { recursive: true });
  try {
    const { package: wanted, version, postinstall } = PINNED[name];
    const allowScripts = postinstall ? { [`${wanted}@${version}`]: true } : {};
    writeFileSync(join(draft, 'package.json'), JSON.stringify({ dependencies: { [wanted]: version }, allowScripts }));
    execFileSync('npm', ['install', '--prefix', draft, '--no-audit', '--no-fund'], { stdio: 'inherit' });
    assertStarts(name, draft);
    if (!isInstalled(name)) renameSync(draft, prefixOf(name));
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PINNED);
  for (const name of names) if (!isInstalled(name)) install(name);
}
