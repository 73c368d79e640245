import { chmodSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { isAlias, isMap, type YAMLMap } from 'yaml';
import { canonical } from '../base/json.js';
import { messageOf, type Problem, Refusal, unmet } from '../base/refusal.js';
import { type Path, showPath } from './finding.js';
import { isFullCommitId } from './formats.js';
import { digestInput, unreadable } from './inputs.js';
import { type Reading, readStudy } from './load.js';
import { Editor, keyOf } from './source/editor.js';
import { childOf } from './source/node.js';
import type { StepCatalog } from './steps.js';
import type { Repo, Spec } from './types.js';

export interface PinOptions {
  catalog: StepCatalog;
  /** The full id of a commit, or null to leave its name as it is. It may throw a `Refusal`. */
  resolveCommit(repo: Repo, name: string): Promise<string | null>;
}

export interface PinChange {
  path: string;
  /** Null: it was not pinned. */
  before: string | null;
  after: string;
}

/** A custom step's options may name more files, and are only read once the step is pinned. */
const MAX_ROUNDS = 8;

function repoAt([section, index, key, id]: Path, { cells }: Spec): Repo {
  const own = section === 'cells' ? cells[Number(index)] : cells.find((cell) => key === 'cells' && cell.id === id);
  return (own ?? cells[0])?.repo ?? '';
}

/** Edits the commits that the study's own file names. Returns those that could not be resolved. */
async function pinCommits({ study, commits }: Reading, editor: Editor, options: PinOptions): Promise<Problem[]> {
  const problems: Problem[] = [];
  const edits = new Map<number, { range: [number, number]; id: string }>();
  for (const { path, node } of commits) {
    const { range, text, place } = node;
    if (!range || place.origin.depth !== 0 || isFullCommitId(text)) continue;
    const at = { ...study.locate(path), path: showPath(path) };
    try {
      const id = await options.resolveCommit(repoAt(path, study.spec), text);
      if (id === null) continue;
      if ((edits.get(range[0])?.id ?? id) === id) edits.set(range[0], { range, id });
      else {
        const message = `${text} is written once, but is a different commit in each cell's repository.`;
        problems.push({ ...at, message, remedy: 'Write it in each cell.' });
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problems.push(...error.problems.map((problem) => ({ ...problem, ...at })));
    }
  }
  // An alias may follow its anchor, so it is replaced only if it still holds a name in a later round.
  const direct = [...edits.values()].filter(({ range }) => study.texts?.[0]?.[range[0]] !== '*');
  for (const { range, id } of direct.length > 0 ? direct : edits.values()) editor.replace(range, id);
  return problems;
}

/** Edits the study's own `inputs`. An inherited pin that is out of date is overridden there. */
function pinInputs({ study, references, root }: Reading, editor: Editor): Problem[] {
  const dir = dirname(study.file);
  const inputs = editor.root.items.find((item) => keyOf(item) === 'inputs')?.value;
  const own = new Map((isMap(inputs) ? inputs.items : []).map((entry) => [resolve(dir, keyOf(entry)), entry]));
  const wanted = new Map<string, { path: Path; key?: string }>();
  for (const [key, source] of Object.entries(study.sources)) wanted.set(source, { path: ['inputs', key], key });
  for (const { absolute, pinnedBy, path } of references) if (pinnedBy === null) wanted.set(absolute, { path });

  const problems: Problem[] = [];
  const added: Record<string, string> = {};
  for (const [source, { path, key }] of wanted) {
    const name = relative(dir, source);
    let digest: string;
    try {
      digest = digestInput(source);
    } catch (error) {
      problems.push({ ...study.locate(path), path: showPath(path), ...unreadable(name, source, error) });
      continue;
    }
    if (key !== undefined && study.spec.inputs[key]?.sha256 === digest) continue;
    const entry = own.get(source);
    const pin = entry?.value;
    const sha256 = isMap(pin) && pin.items.find((item) => keyOf(item) === 'sha256');
    const isAliasOfMap = isAlias(pin) && childOf(childOf(root, 'inputs'), key ?? '')?.kind === 'map';
    if (!entry) added[name] = digest;
    else if (sha256) editor.set(sha256, digest);
    else if (isMap(pin) || isAliasOfMap) editor.extend(inputs as YAMLMap.Parsed, keyOf(entry), { sha256: digest });
    else editor.set(entry, digest);
  }
  if (Object.keys(added).length > 0) editor.extend(editor.root, 'inputs', added);
  return problems;
}

function changesBetween(first: Reading, last: Reading): PinChange[] {
  const names = new Map(first.commits.map(({ path, node }) => [showPath(path), node.text]));
  const pins = new Map(
    Object.entries(first.study.sources).map(([key, source]) => [source, first.study.spec.inputs[key]]),
  );
  const inputs = Object.entries(last.study.spec.inputs).map(([key, { sha256 }]) => ({
    path: showPath(['inputs', key]),
    before: pins.get(last.study.sources[key] ?? '')?.sha256 || null,
    after: sha256,
  }));
  const commits = last.commits.map(({ path, node }) => ({
    path: showPath(path),
    before: names.get(showPath(path)) ?? null,
    after: node.text,
  }));
  return [...inputs, ...commits].filter(({ before, after }) => before !== after);
}

/** What pinning must leave alone. Steps are left out, since a custom step gets its defaults only once it is pinned. */
function untouchable({ study: { spec }, commits }: Reading): string {
  const copy = structuredClone({
    ...spec,
    cells: spec.cells.map((cell) => ({ ...cell, phases: null })),
    inputs: null,
    gates: null,
    phases: null,
    graders: null,
  });
  for (const { path } of commits) {
    const parent = path.slice(0, -1).reduce<unknown>((value, key) => Object(value)[key], copy);
    delete Object(parent)[path.at(-1) ?? ''];
  }
  return canonical(JSON.parse(JSON.stringify(copy, (key, value) => (key === 'file' ? null : value))));
}

function replaceFile(file: string, before: string, after: string): void {
  const target = realpathSync(file);
  if (readFileSync(target, 'utf8') !== before)
    throw unmet(`${file} changed while it was being pinned.`, 'Pin it again.');
  const temporary = `${target}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, after, { flush: true });
    chmodSync(temporary, statSync(target).mode);
    renameSync(temporary, target);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw unmet(`${file} cannot be written: ${messageOf(error)}.`, "Check its folder's permissions and free space.");
  }
}

/** Adds and updates a study's pins, and turns its commit names into ids. It writes all of that, or nothing. */
export async function pinStudy(file: string, options: PinOptions): Promise<{ changes: PinChange[] }> {
  const first = await readStudy(file, options);
  const original = first.study.texts?.[0] ?? '';
  let [reading, text] = [first, original];

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const others = reading.problems.filter(({ rule }) => rule !== 'files-are-pinned');
    if (others.length > 0) throw new Refusal('invalid', others);
    const editor = new Editor(text);
    const problems = [...pinInputs(reading, editor), ...(await pinCommits(reading, editor, options))];
    if (problems.length > 0) throw new Refusal('unmet', problems);

    const edited = editor.result();
    if (edited === text) {
      if (untouchable(reading) !== untouchable(first)) break;
      if (text !== original) replaceFile(file, original, text);
      return { changes: changesBetween(first, reading) };
    }
    text = edited;
    reading = await readStudy(file, options, text);
  }
  throw unmet(
    `${file} was left as it is: pinning it would also change other values.`,
    'An anchor on a commit or a digest is used for something else too. Write that value out.',
  );
}
