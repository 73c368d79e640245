import { lastWords } from '../base/text.js';
import type { Evidence } from '../receipts/store.js';
import type { Sandbox, SessionSpec } from '../sandbox/sandbox.js';
import type { FrozenStudy } from './frozen-study.js';
import type { TempFolder } from './temp-folder.js';

const TIMEOUT_SECONDS = 60 * 60;

/** One of the study's own commands failed. Its message is for the user. */
export class SetupError extends Error {
  /** What the command printed. */
  output = '';
}

/** A `limited` command passed one of the study's limits. */
export class LimitError extends SetupError {}

export interface SetupCommand
  extends Partial<Pick<SessionSpec, 'workspace' | 'home' | 'tools' | 'inputs' | 'env' | 'limited' | 'overlays'>> {
  /** What messages and the log call it, such as `prepare step`. */
  name: string;
  run: string;
  /** The folder for its log. */
  evidence?: Evidence;
}

/** Runs a command that installs or builds, with the study's `setupNetwork`. Throws a `SetupError` if it fails. */
export type RunSetup = (command: SetupCommand) => Promise<void>;

export function setupRunner(study: FrozenStudy, sandbox: Sandbox, temp: TempFolder, signal: AbortSignal): RunSetup {
  const { isolation, env } = study.spec;
  return async ({ name, run, evidence, ...place }) => {
    const { exitCode, stdout, stderr } = await temp.withPath(async (dir) => {
      const session = await sandbox.open({
        dir,
        inputs: study.inputs.forChecks(),
        network: isolation.setupNetwork,
        mounts: isolation.mounts,
        ...place,
        env: { ...env, ...place.env },
      });
      const file = evidence?.stream(`${name.replaceAll(' ', '-')}.log`);
      const log = file === undefined ? undefined : { stdout: file, stderr: file };
      const result = await session.exec(run, { timeout: TIMEOUT_SECONDS, signal, log }).finally(() => session.close());
      if (session.exceeded.aborted) throw new LimitError(`The ${name} was ended. ${session.exceeded.reason}`);
      return result;
    });
    signal.throwIfAborted();
    if (exitCode === 0) return;
    const how = exitCode === null ? 'timed out' : `exited with ${exitCode}`;
    const error = new SetupError(`The ${name} ${how}. ${lastWords(stderr || stdout)}`.trim());
    throw Object.assign(error, { output: `${stderr}\n${stdout}` });
  };
}
