import type { Problem } from '../base/refusal.js';
import type { Spec } from '../spec/types.js';
import { findBubblewrap } from './bubblewrap/backend.js';
import { hostBackend } from './host.js';
import type { Backend } from './sandbox.js';

export interface BackendChoice {
  backend: Backend;
  caveats: string[];
  /** Why the study cannot run here. */
  problems: Problem[];
}

const EXPOSURE = "agents and checks could read this machine's files, the answers among them, and reach any host";
const OPEN_NETWORK = 'Agents had the network of this machine, so they could reach any host and any local server.';

const withoutSandbox = (why: string, problems: Problem[] = []): BackendChoice => ({
  backend: hostBackend,
  caveats: [`No sandbox was used, because ${why}: ${EXPOSURE}.`],
  problems,
});

/** Finds the isolation that this machine can give a study. Less than the study asks for is a problem or a caveat. */
export async function chooseBackend({ isolation }: Spec): Promise<BackendChoice> {
  if (isolation.sandbox === 'none') return withoutSandbox('the study sets isolation.sandbox to none');
  const found = await findBubblewrap();
  if (!('why' in found)) {
    return { backend: found, caveats: isolation.network === 'host' ? [OPEN_NETWORK] : [], problems: [] };
  }
  const problem = {
    path: 'isolation.sandbox',
    message: `The study requires a sandbox, and ${found.why}.`,
    remedy: `${found.remedy}, or accept a caveat in the report with --set isolation.sandbox=preferred.`,
  };
  return withoutSandbox(found.why, isolation.sandbox === 'required' ? [problem] : []);
}
