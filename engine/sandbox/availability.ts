import { findBubblewrap } from './bubblewrap/backend.js';
import { findProgram } from './programs.js';

/** @deprecated Use `chooseBackend`. */
export async function findSandbox() {
  const found = await findBubblewrap();
  if ('why' in found) return { usable: false as const, ...found };
  return { usable: true as const, bwrap: findProgram('bwrap') as string, version: found.version as string };
}
