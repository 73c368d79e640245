import { chmodSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { digestFile, sha256 } from '../base/digest.js';
import { isRecord, parseJson } from '../base/json.js';
import { codeOf, messageOf, type Problem, Refusal, unmet } from '../base/refusal.js';
import { digestEntries, type InputEntry, listInput, unreadable } from './inputs.js';
import type { Spec, Study } from './types.js';

const SPEC_FILE = 'study/study.json';
const INPUTS = 'study/inputs';

/** The frozen inputs of a run. */
export const inputsDir = (root: string): string => join(root, INPUTS);

/** Copies one input, adds its files to `written`, and returns the digest of the copy. */
function copyInput(source: string, key: string, root: string, written: Record<string, string>): string {
  const copy = ({ path, executable }: InputEntry) => {
    const name = posix.join(INPUTS, key, path);
    const target = join(root, name);
    // A file may be pinned both by itself and with its folder. Both pins must hold of the one copy.
    if (written[name] === undefined) {
      mkdirSync(dirname(target), { recursive: true });
      copyFileSync(join(source, path), target);
      chmodSync(target, executable ? 0o755 : 0o644);
      written[name] = digestFile(target);
    }
    return { path, executable, sha256: written[name] };
  };
  const entries = listInput(source);
  if (entries.length === 0) mkdirSync(join(inputsDir(root), key), { recursive: true });
  return digestEntries(entries.map(copy));
}

/** Freezes a study in `root`. Returns the SHA-256 of each file written, by its path in the root. */
export function writeSnapshot(study: Study, root: string): Record<string, string> {
  const written: Record<string, string> = {};
  const problems: Problem[] = [];
  mkdirSync(inputsDir(root), { recursive: true });

  for (const [key, pin] of Object.entries(study.spec.inputs)) {
    const source = study.sources[key] ?? key;
    const place = study.locate(['inputs', key]);
    try {
      // The copy is what runs, so the copy is what is verified: the original may change at any moment.
      if (copyInput(source, key, root, written) === pin.sha256) continue;
      const remedy = 'Restore it, or run "fairtrial pin" on the study if the change is meant.';
      problems.push({ ...place, message: `The input ${key} differs from its pin.`, remedy });
    } catch (error) {
      if (codeOf(error) === 'ENOSPC') throw error;
      problems.push({ ...place, ...unreadable(key, source, error) });
    }
  }
  if (problems.length > 0) throw new Refusal('unmet', problems);

  const write = (name: string, text: string) => {
    writeFileSync(join(root, name), text);
    written[name] = sha256(text);
  };
  write(SPEC_FILE, `${JSON.stringify(study.spec, null, 2)}\n`);
  for (const [depth, text] of (study.texts ?? []).entries()) {
    write(depth === 0 ? 'study/study.yaml' : `study/extends-${depth}.yaml`, text);
  }
  return written;
}

export function readSnapshot(root: string): Spec {
  const file = join(root, SPEC_FILE);
  let spec: unknown;
  try {
    spec = parseJson(readFileSync(file, 'utf8'));
  } catch (error) {
    const remedy = 'Name the folder that "fairtrial run" wrote.';
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') throw unmet(messageOf(error), remedy);
    throw new Refusal('invalid', [{ message: `${root} is not the root of a run: it has no ${SPEC_FILE}.`, remedy }]);
  }
  if (!isRecord(spec) || spec.version !== 1 || !Array.isArray(spec.cells) || !isRecord(spec.arms)) {
    throw unmet(`${file} is damaged, or from a newer fairtrial.`, 'Restore it from a copy of the root.');
  }
  return spec as unknown as Spec;
}
