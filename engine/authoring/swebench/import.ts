import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join, parse, resolve } from 'node:path';
import { Document } from 'yaml';
import { sha256 } from '../../base/digest.js';
import { packageFile } from '../../base/package.js';
import { invalid } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';
import { isGitUrl } from '../../spec/formats.js';
import { suggest } from '../../spec/suggest.js';
import { repoFrom, SCHEMA_LINE, STUDY, studyText, writeStudyFolder } from '../study-folder.js';
import { gradingOf, type Style, styleOf } from './hidden-tests.js';
import { type Instance, readInstances } from './instances.js';
import { CONTROLS, type Predictions, readPredictions } from './predictions.js';
import type { Imported, ImportOptions } from './types.js';

const COMMENTS: Record<string, string> = {
  isolation: ' With "ancestors", the root would keep a pack of the whole history for each instance.',
  checks: ' The tests need each repository\'s dependencies. "setup", here or in a cell, can install them.',
  gates: ' Without blind-prompt: a problem statement may quote its fix.',
};

/** Where a study in `out` finds each of these repositories: at the clone that the user names, or on GitHub. */
function locateRepos(names: string[], given: string[], out: string): Map<string, string> {
  const places = new Map(names.map((name) => [name, `https://github.com/${name}.git`]));
  for (const argument of given) {
    const [, named, place = argument] = (!existsSync(argument) && /^([\w.-]+\/[\w.-]+)=(.+)$/s.exec(argument)) || [];
    const [only = '', another] = names;
    if (named === undefined && another !== undefined)
      throw invalid(`The instances are of ${listOf(names, 3)}.`, `Say which is which: --repo ${only}=${place}`);
    if (named !== undefined && !places.has(named))
      throw invalid(`No instance that is imported is of ${named}.`, suggest(named, names, 'repositories'));
    if (!isGitUrl(place) && !existsSync(place))
      throw invalid(`There is no repository at ${place}.`, 'Give a clone, a bundle or a git URL.');
    places.set(named ?? only, repoFrom(out, place));
  }
  return places;
}

/** The venv or conda environment of an interpreter, which a sandbox would otherwise hide. */
function environmentOf(python: string): string | undefined {
  const prefix = resolve(python, '../..');
  const isOne = isAbsolute(python) && ['pyvenv.cfg', 'conda-meta'].some((mark) => existsSync(join(prefix, mark)));
  return isOne ? prefix : undefined;
}

const RUNNER = 'run-tests.py';

/** Adds a file to the study, and returns the value that names it. */
type Keep = (path: string, text: string) => { file: string };

function refuseOddOptions({ test, format, python, setup, name }: ImportOptions): void {
  const [blank] = Object.entries({ test, python, setup, name }).find(([, value]) => value?.trim() === '') ?? [];
  if (blank) throw invalid(`--${blank} is empty.`, 'Give it a value, or leave it out.');
  if ((test === undefined) !== (format === undefined))
    throw invalid('--test and --format go together.', 'Give the command and the format of its report, or neither.');
  if (test !== undefined && python !== undefined)
    throw invalid('--python would have no effect with --test.', 'Name the interpreter in the command.');
}

function recordedArm(name: string, { label, patches }: Predictions, instances: Instance[], keep: Keep) {
  const found = instances.flatMap(({ id }) => (patches.has(id) ? { id, patch: patches.get(id) ?? '' } : []));
  const cells = found.map(({ id, patch }) => [id, { patch: keep(`predictions/${name}/${id}.patch`, patch) }]);
  const empty = found.filter(({ patch }) => patch === '').length;
  return {
    name,
    arm: { agent: 'recorded', label: label === name ? undefined : label, cells: Object.fromEntries(cells) },
    counts: { patches: found.length - empty, empty, missing: instances.length - found.length },
  };
}

/** Writes a pinned study of SWE-bench instances, with a recorded arm for each run's predictions. It runs nothing. */
export function importSweBench(file: string, options: ImportOptions): Imported {
  refuseOddOptions(options);
  const { out, test, python = 'python3' } = options;
  const notes: string[] = [];
  const { instances, known } = readInstances(file, options.instances ?? []);
  const predictions = readPredictions(options.predictions ?? [], known, notes);
  const places = locateRepos([...new Set(instances.map(({ repo }) => repo))], options.repos ?? [], out);

  const files: Record<string, string> = {};
  const keep: Keep = (path, text) => {
    files[path] = text;
    return { file: path };
  };
  if (test === undefined) keep(RUNNER, readFileSync(packageFile('templates', 'swebench', RUNNER), 'utf8'));
  const styleFor = (instance: Instance): Style => (test === undefined ? styleOf(instance) : 'own');
  const commandFor = (instance: Instance) => test ?? `"$PYTHON" "$TRIAL_INPUTS/${RUNNER}" ${styleFor(instance)} "$@"`;
  const run = commandFor(instances[0] as Instance);
  const repo = places.size === 1 ? [...places.values()][0] : undefined;

  const cells = instances.map((instance) => {
    const { id, base, tags } = instance;
    const { keys, scraps } = gradingOf(instance, styleFor(instance));
    if (scraps.length > 0) notes.push(`${id} lists scraps of a log as tests, left out: ${listOf(scraps, 3)}.`);
    return {
      ...{ id, repo: repo === undefined ? places.get(instance.repo) : undefined, base, tags },
      prompt: keep(`prompts/${id}.md`, instance.prompt),
      oracle: keep(`oracles/${id}.patch`, instance.patch + instance.testPatch),
      checks: commandFor(instance) === run ? undefined : { acceptance: { run: commandFor(instance) } },
      ...keys,
    };
  });
  const recorded = [...predictions].map(([name, arm]) => recordedArm(name, arm, instances, keep));

  const environment = environmentOf(python);
  const runner = test === undefined ? { format: 'ctrf', env: { PYTHON: python } } : { format: options.format };
  const study = {
    ...{ version: 1, name: options.name ?? parse(file).name, question: 'Which arm resolves these instances?', repo },
    setup: options.setup,
    isolation: { history: 'base-only', mounts: environment && [environment] },
    checks: { acceptance: { run, ...runner, timeout: '30m' } },
    gates: options.allowLeaks ? [{ uses: 'red-at-base' }, { uses: 'green-with-oracle' }] : undefined,
    arms: Object.fromEntries([
      ...CONTROLS.map((agent) => [agent, { agent }]),
      ...recorded.map(({ name, arm }) => [name, arm]),
    ]),
    cells,
    inputs: Object.fromEntries(Object.entries(files).map(([path, text]) => [path, sha256(text)])),
  };
  writeStudyFolder(out, {
    ...files,
    [STUDY]: `${SCHEMA_LINE}\n${studyText(new Document(study, { aliasDuplicateObjects: false }), COMMENTS)}`,
  });
  return {
    study: join(out, STUDY),
    cells: cells.map(({ id }) => id),
    arms: Object.fromEntries(recorded.map(({ name, counts }) => [name, counts])),
    notes,
  };
}
