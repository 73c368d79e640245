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
const ONLY_WATCHED =
  'The kernel gives no cap for limits.processes here, as when the engine runs as root without an image. A trial that ' +
  'passes the limit is ended, but a fork bomb can slow the machine until then.';

const withoutSandbox = (why: string, problems: Problem[] = []): BackendChoice => ({
  backend: hostBackend,
  caveats: [`No sandbox was used, because ${why}: ${EXPOSURE}.`],
  problems,
});

async function chooseIsolation(spec: Spec): Promise<BackendChoice> {
  const { sandbox, image, network } = spec.isolation;
  if (sandbox === 'none') {
    const unused = image === undefined ? '' : `, which also leaves the image ${image} unused`;
    return withoutSandbox(`the study sets isolation.sandbox to none${unused}`);
  }
  const found =
    image === undefined
      ? await findBubblewrap()
      : await (await import('./container/backend.js')).findContainers(spec, image);
  if (!('why' in found)) return { backend: found, caveats: network === 'host' ? [OPEN_NETWORK] : [], problems: [] };
  // An image is also the study's toolchain, so this machine's programs are no stand-in for it.
  if (image !== undefined) {
    const message = `The study runs in a container, and ${found.why}.`;
    return {
      backend: hostBackend,
      caveats: [],
      problems: [{ path: 'isolation.image', message, remedy: `${found.remedy}.` }],
    };
  }
  const problem = {
    path: 'isolation.sandbox',
    message: `The study requires a sandbox, and ${found.why}.`,
    remedy: `${found.remedy}, or accept a caveat in the report with --set isolation.sandbox=preferred.`,
  };
  return withoutSandbox(found.why, sandbox === 'required' ? [problem] : []);
}

function limitCaveats({ limits }: Spec, { isolates, capsProcesses }: Backend): string[] {
  const set = (['memory', 'processes'] as const).filter((name) => limits[name] !== undefined);
  if (!isolates) return set.map((name) => `limits.${name} cannot be enforced without a sandbox.`);
  return set.includes('processes') && !capsProcesses ? [ONLY_WATCHED] : [];
}

/** Finds the isolation that this machine can give a study. Less than the study asks for is a problem or a caveat. */
export async function chooseBackend(spec: Spec): Promise<BackendChoice> {
  const choice = await chooseIsolation(spec);
  if (choice.problems.length > 0) return choice;
  return { ...choice, caveats: [...choice.caveats, ...limitCaveats(spec, choice.backend)] };
}
