import { execFile } from 'node:child_process';
import { arch, release, type } from 'node:os';
import { promisify } from 'node:util';
import { engineVersion } from '../../base/package.js';
import type { Problem } from '../../base/refusal.js';
import type { Toolchain } from '../../receipts/data.js';
import { findSandbox } from '../../sandbox/availability.js';
import type { Spec } from '../../spec/types.js';

/** The isolation that this machine can give a study. */
export interface Footing {
  /** Null: no sandbox. */
  bwrap: string | null;
  caveats: string[];
  toolchain: Toolchain;
  /** Why the study cannot run here. */
  problems: Problem[];
}

const EXPOSURE = "agents and checks could read this machine's files, the answers among them, and reach any host";

const gitVersion = (): Promise<string | null> =>
  promisify(execFile)('git', ['--version']).then(
    ({ stdout }) => stdout.replace('git version', '').trim(),
    () => null,
  );

/** Never downgrades in silence: `required` becomes a problem, and anything less a caveat. */
export async function findFooting({ isolation }: Spec): Promise<Footing> {
  const [git, sandbox] = await Promise.all([gitVersion(), isolation.sandbox === 'none' ? null : findSandbox()]);
  const toolchain = {
    engine: engineVersion(),
    node: process.versions.node,
    git,
    os: `${type()} ${release()} ${arch()}`,
    sandbox: sandbox?.usable ? sandbox.version : null,
  };
  const problems: Problem[] = git ? [] : [{ message: 'git is not on PATH.', remedy: 'Install git.' }];
  if (sandbox?.usable) {
    const open = 'Agents had the network of this machine, so they could reach any host and any local server.';
    return { bwrap: sandbox.bwrap, caveats: isolation.network === 'host' ? [open] : [], toolchain, problems };
  }
  if (sandbox && isolation.sandbox === 'required') {
    problems.push({
      path: 'isolation.sandbox',
      message: `The study requires a sandbox, and ${sandbox.why}.`,
      remedy: `${sandbox.remedy}, or accept a caveat in the report with --set isolation.sandbox=preferred.`,
    });
  }
  const why = sandbox ? sandbox.why : 'the study sets isolation.sandbox to none';
  return { bwrap: null, caveats: [`No sandbox was used, because ${why}: ${EXPOSURE}.`], toolchain, problems };
}
