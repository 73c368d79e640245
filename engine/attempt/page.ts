import { chmodSync, cpSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../base/refusal.js';
import { lastWords } from '../base/text.js';
import { trialKey } from '../receipts/state.js';
import { killQuietly } from '../sandbox/launcher.js';
import { scriptOf } from '../spec/formats.js';
import { using } from '../workspace/workspaces.js';
import type { Attempt, Runtime } from './attempt.js';

const TIMEOUT_MS = 30_000;

/**
 * Tells a person about a hold, once it is on record and can be approved. A page that fails is recorded, and the trial
 * stays held.
 */
export async function pageAboutHold(runtime: Runtime, attempt: Attempt): Promise<void> {
  const { state, job } = attempt;
  const study = runtime.study.spec.name;
  const { page, reason = null, detail = null } = state.worked?.ending ?? {};
  const pause = state.pauses.at(-1);
  if (!page || !pause?.hold || pause.page) return;
  const { cell, arm, repeat } = job;
  const { root } = runtime.recorder.store;
  const body = JSON.stringify({
    // Chat webhooks show this field.
    text: `${study}: the trial ${trialKey(job)} is held. ${detail ?? ''}`.trim(),
    ...{ study, root, dir: state.dir, cell, arm, repeat, attempt: job.attempt },
    ...{ step: pause.hold.step, reason, detail, at: pause.from },
  });
  const sending = page.url === undefined ? runOnHost(runtime, page.run ?? '', body) : post(page.url, body);
  const problem = await sending.catch((error) => messageOf(error?.cause ?? error));
  attempt.emit({ type: 'paged', step: pause.hold.step, data: { problem } });
}

/** Like `runOnHost`, it returns what went wrong, or null. */
async function post(url: string, body: string): Promise<string | null> {
  const headers = { 'content-type': 'application/json' };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
  await reply.body?.cancel();
  return reply.ok ? null : `The address answered ${reply.status}.`;
}

/** The command has the user's environment, which holds what it needs to reach them, and its own copy of the inputs. */
function runOnHost({ study, workspaces }: Runtime, command: string, body: string): Promise<string | null> {
  return using(workspaces.empty(), async ({ dir }) => {
    mkdirSync(dir);
    if (existsSync(study.inputs.frozen)) cpSync(study.inputs.frozen, dir, { recursive: true });
    // A pin does not cover a file's mode, and a page that cannot start would show only when nobody comes.
    const script = scriptOf(command);
    if (script && existsSync(join(dir, script))) chmodSync(join(dir, script), 0o755);
    const { execa } = await import('execa');
    const child = execa('sh', ['-c', command], {
      cwd: dir,
      env: { TRIAL_INPUTS: dir },
      input: `${body}\n`,
      stdout: 'ignore',
      detached: true,
      reject: false,
    });
    // Its whole group is ended, since a child that kept stderr open would hold up the slot.
    const timer = setTimeout(() => child.pid && killQuietly(-child.pid), TIMEOUT_MS);
    const { exitCode, stderr } = await child.finally(() => clearTimeout(timer));
    const how = exitCode === undefined ? 'was ended before it finished' : `exited with ${exitCode}`;
    return exitCode === 0 ? null : `The command ${how}. ${lastWords(stderr ?? '')}`.trim();
  });
}
