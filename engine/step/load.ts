import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { digestFile } from '../base/digest.js';
import { packageFile } from '../base/package.js';
import { type AnyStep, whyNotAStep } from './define.js';

let hooked = false;

/** Imports a user's step module. */
export async function loadStep(file: string): Promise<AnyStep> {
  if (!hooked) {
    const engine = pathToFileURL(packageFile('dist', 'index.js')).href;
    register(pathToFileURL(packageFile('dist', 'step-hooks.js')), { data: engine });
    hooked = true;
  }
  // Node caches a module by its URL, and one process may load a file again after an edit.
  const { default: step } = await import(`${pathToFileURL(file).href}?${digestFile(file)}`);
  const problem = step === undefined ? 'it has no default export' : whyNotAStep(step);
  if (problem) throw new Error(problem);
  return step;
}
