import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import { invalid } from '../../base/refusal.js';
import { listOf, plural } from '../../base/text.js';
import { fitsFormat, NAME } from '../../spec/formats.js';
import { asPatchFile, Problems, readRows } from './rows.js';

export const CONTROLS = ['oracle', 'noop'];

export interface Predictions {
  /** The model's name as the file gives it. */
  label: string;
  /** By instance id. */
  patches: Map<string, string>;
}

interface Prediction {
  id: string;
  model: string;
  patch: string;
}

function readFile(file: string): Prediction[] {
  const problems = new Problems();
  const predictions = readRows(file, problems).flatMap(({ fields, complain }) => {
    const { instance_id: id, model_patch: patch, model_name_or_path: named } = fields;
    // A null patch is a run that gave nothing. An absent key is more likely the wrong file.
    if (typeof id === 'string' && (typeof patch === 'string' || patch === null)) {
      const model = typeof named === 'string' && named.trim() ? named : parse(file).name;
      return [{ id, model, patch: patch?.trim() ? asPatchFile(patch) : '' }];
    }
    complain('This is not a prediction.', 'Each needs "instance_id", and "model_patch" as text or null.');
    return [];
  });
  problems.refuse();
  return predictions;
}

function split(argument: string): { given: string | undefined; file: string } {
  const [, given, file = argument] = (!existsSync(argument) && /^([^=/]+)=(.+)$/s.exec(argument)) || [];
  if (given !== undefined && !fitsFormat(NAME, given)) throw invalid(`"${given}" cannot name an arm.`, NAME.remedy);
  return { given, file };
}

function armName(model: string, file: string): string {
  const name = model.replace(/[^\w.+-]+/g, '-').replace(/^[\W_]+|-$/g, '');
  if (fitsFormat(NAME, name)) return name;
  throw invalid(`The model "${model}" of ${file} cannot name an arm.`, `Name it: --predictions NAME=${file}`);
}

/** One arm for each model of each file. Files that are given one name are parts of one arm. */
export function readPredictions(sources: string[], known: Set<unknown>, notes: string[]): Map<string, Predictions> {
  const arms = new Map<string, Predictions>();
  /** What each name, whatever its case, stands for. */
  const owners = new Map(CONTROLS.map((name) => [name, 'a control']));
  for (const { given, file } of sources.map(split)) {
    const predictions = readFile(file);
    const strangers = predictions.filter(({ id }) => !known.has(id)).map(({ id }) => id);
    if (strangers.length === predictions.length) {
      const message = `No prediction in ${file} is for one of these instances. It has ${listOf(strangers, 2)}.`;
      throw invalid(message, 'Check that both files are of the same data set.');
    }
    const repeated = new Set<string>();
    for (const { id, model, patch } of predictions.filter(({ id }) => known.has(id))) {
      const name = given ?? armName(model, file);
      const owner = given ? `the arm ${given}` : `"${model}" in ${file}`;
      const earlier = owners.get(name.toLowerCase()) ?? owner;
      if (earlier !== owner) {
        const message = `Both ${earlier} and ${owner} would have the name ${name}.`;
        throw invalid(message, `Give each run a name of its own: --predictions NAME=${file}`);
      }
      owners.set(name.toLowerCase(), owner);
      const arm = arms.get(name) ?? { label: model, patches: new Map() };
      if (arm.patches.has(id) && arm.patches.get(id) !== patch) repeated.add(id);
      arm.patches.set(id, patch);
      arms.set(name, arm);
    }
    if (repeated.size > 0)
      notes.push(`${file} replaces an earlier patch for ${listOf([...repeated], 3)}. The last one counts.`);
    if (strangers.length > 0) {
      const count = plural(strangers.length, 'prediction');
      notes.push(`${file} has ${count} for no known instance, left out: ${listOf(strangers, 3)}.`);
    }
  }
  return arms;
}
