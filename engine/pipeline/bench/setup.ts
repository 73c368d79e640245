import { join } from 'node:path';
import { lastWords } from '../../base/words.js';
import type { Evidence } from '../../receipts/store.js';
import type { SessionOptions } from '../../sandbox/machine.js';
import type { Check } from '../../spec/types.js';
import type { Bench } from './bench.js';

const TIMEOUT_SECONDS = 60 * 60;

/** One of the study's own commands failed. Its message is for the user. */
export class SetupError extends Error {}

type Place = Partial<Pick<SessionOptions, 'workspace' | 'home' | 'tools' | 'inputs' | 'env'>>;

/** Runs a command that installs or builds, with the study's `setupNetwork`. Throws a `SetupError` if it fails. */
export async function runSetup(bench: Bench, what: string, command: string, place: Place, evidence?: Evidence) {
  const { isolation, env } = bench.spec;
  const { exitCode, stdout, stderr } = await bench.withFolder(async (dir) => {
    const session = await bench.machine.open({
      dir,
      inputs: bench.inputs.forChecks(),
      network: isolation.setupNetwork,
      mounts: isolation.mounts,
      ...place,
      env: { ...env, ...place.env },
    });
    const file = evidence?.stream(`${what.replaceAll(' ', '-')}.log`);
    const log = file === undefined ? undefined : { stdout: file, stderr: file };
    return session
      .exec(command, { timeout: TIMEOUT_SECONDS, signal: bench.signal, log })
      .finally(() => session.close());
  });
  bench.signal.throwIfAborted();
  if (exitCode === 0) return;
  const how = exitCode === null ? 'timed out' : `exited with ${exitCode}`;
  throw new SetupError(`The ${what} ${how}. ${lastWords(stderr || stdout)}`.trim());
}

/** The folder of a check's own runner. Cells whose checks have the same `setup` share it. */
export async function toolsOf(bench: Bench, { setup }: Check, evidence?: Evidence): Promise<string | null> {
  if (setup === null) return null;
  return bench.tools.get(setup, async () => {
    const tools = join(bench.newFolder(), 'tools');
    await runSetup(bench, 'check setup', setup, { workspace: tools, tools }, evidence);
    return tools;
  });
}
