import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { measure } from './measure.js';

const VERSION = '0.121';
const QUIET = ['TELEMETRY', 'UPDATE', 'SHARING', 'REMOTE_GENERATION'].map((name) => [`PROMPTFOO_DISABLE_${name}`, '1']);

/** Installs it outside the checkout, once, and returns its program. */
export function installPromptfoo() {
  const prefix = join(tmpdir(), `fairtrial-bench-promptfoo-${VERSION}`);
  if (!existsSync(join(prefix, 'installed'))) {
    const args = ['install', '--prefix', prefix, '--no-audit', '--no-fund', '--ignore-scripts', `promptfoo@${VERSION}`];
    execFileSync('npm', args, { stdio: ['ignore', 2, 2] });
    writeFileSync(join(prefix, 'installed'), '');
  }
  return join(prefix, 'node_modules/.bin/promptfoo');
}

/** Distinct `exec` cases with one assertion each, two at a time, with no workspace and no network. */
export async function runPromptfoo(dir, program, cases) {
  const config = {
    prompts: ['fixed {{n}}'],
    providers: ['exec: echo'],
    defaultTest: { assert: [{ type: 'starts-with', value: 'fixed' }] },
    tests: Array.from({ length: cases }, (_, n) => ({ vars: { n: String(n) } })),
  };
  writeFileSync(join(dir, 'promptfooconfig.json'), JSON.stringify(config));
  const offline = ['bwrap', '--dev-bind', '/', '/', '--unshare-net'];
  const flags = ['-c', 'promptfooconfig.json', '-j', '2', '--no-cache', '--no-table', '--no-progress-bar'];
  const time = await measure(dir, [...offline, program, 'eval', ...flags, '-o', 'out.json'], Object.fromEntries(QUIET));
  const { successes } = JSON.parse(readFileSync(join(dir, 'out.json'), 'utf8')).results.stats;
  if (successes !== cases) throw new Error(`promptfoo passed ${successes} of ${cases} cases.`);
  return time;
}
