import { register } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { digestFile } from '../base/digest.js';
import { packageFile } from '../base/package.js';
import { pinMatches } from '../spec/inputs.js';
import type { StepUse, Study } from '../spec/types.js';
import { type AnyStep, type Registry, whyNotAStep } from './define.js';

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

/** It gives undefined for a custom step whose pin differs, since that file must not run. */
export type StepLoader = (use: StepUse) => Promise<AnyStep | undefined>;

/** Loads the steps of a study that has no snapshot yet. */
export const stepsOf =
  (study: Study, registry: Registry): StepLoader =>
  async ({ uses }) => {
    if (registry[uses]) return registry[uses];
    const { key, file } = sourceOf(study, join(uses));
    return pinMatches(study.sources[key] ?? '', study.spec.inputs[key]?.sha256) ? loadStep(file) : undefined;
  };

/** Where an input lies before the snapshot, and the key of its pin. It may be inside a pinned folder. */
export function sourceOf({ sources }: Study, path: string): { key: string; file: string } {
  const key = Object.keys(sources).find((known) => `${path}/`.startsWith(`${known}/`)) ?? '';
  return { key, file: join(sources[key] ?? '', path.slice(key.length)) };
}
