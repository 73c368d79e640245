import { Redactor } from '../../engine/base/redactor.js';
import { chooseBackend } from '../../engine/sandbox/backends.js';
import { tempDir } from './files.js';

/** Starts the back end that a study with this `isolation` and these `limits` would get. */
export async function startSandbox(isolation = {}, limits = {}) {
  const spec = { isolation: { sandbox: 'required', ...isolation }, limits };
  const { backend, problems } = await chooseBackend(spec);
  if (problems.length > 0) throw new Error(problems[0].message);
  return backend.start({ dir: tempDir(), spec, hidden: { places: [], answers: [] }, redactor: new Redactor() });
}
