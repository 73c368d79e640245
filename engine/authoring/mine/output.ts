import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { digestJson, sha256 } from '../../base/digest.js';
import { realPath, writeAtomic } from '../../base/files.js';
import { canonical, isRecord, mapAt, parseJson, textsAt, valueAt } from '../../base/json.js';
import { invalid, messageOf, Refusal, unmet } from '../../base/refusal.js';
import { isGitUrl } from '../../spec/formats.js';
import { freePath, isTaken, refuseTaken, STUDY, writeFiles, writeStudyFolder } from '../study-folder.js';
import {
  type Commands,
  commonCommands,
  type Entry,
  extendedStudy,
  type Frame,
  filesOf,
  newStudy,
  withSettings,
} from './study-text.js';
import { SUMMARY, SUMMARY_TITLE } from './summary.js';
import { type DroppedCell, isDropped, type MinedCell, type MineOptions } from './types.js';

const LOG = 'mining.jsonl';

export interface Kept {
  entry: Entry;
  cell: MinedCell;
  /** The digest of its source change. */
  solution: string;
}

/** The flags that say how to run the project. A later search takes them over. */
const LASTING = ['test', 'format', 'setup', 'prepare', 'set'] as const;
type Flags = Pick<MineOptions, (typeof LASTING)[number]>;

type Line =
  | { type: 'search'; repo: string; flags: Flags }
  | ({ type: 'kept' } & Kept)
  /** `terms` is the digest of the flags and settings with which it was tried. */
  | { type: 'dropped'; dropped: DroppedCell; terms: string }
  /** `common` holds the commands that mine put at the top of the study. */
  | { type: 'written'; ids: string[]; common: Commands }
  | { type: 'summary'; sha256: string };

/** The keys of a study that bear on how its checks run. */
const CONDITIONS = [['env'], ['isolation'], ['checks', 'acceptance', 'timeout']];
/** These drops may be the fault of the network, the machine or another candidate, so their candidates get another try. */
const TRANSIENT = ['setup-failed', 'error', 'duplicate'];

/**
 * The folder that `mine` writes. Each result goes into a log there as soon as it is known, so that a search can go on
 * after a kill, and a study can grow.
 */
export class Output {
  readonly #lines: Line[];
  /** Lines that wait until a candidate has reached the gates, so that a refused request leaves nothing behind. */
  #waiting: Line[] = [];
  #terms = '';

  constructor(
    readonly dir: string,
    /** A git URL, or a real path. */
    private readonly repo: string,
  ) {
    const summary = this.#read(SUMMARY);
    if (!isTaken(join(dir, LOG)) && !summary?.startsWith(SUMMARY_TITLE)) refuseTaken(dir, [STUDY, SUMMARY, 'prompts']);
    // A kill may have cut a line short. Its candidate is tried again.
    this.#lines = (this.#read(LOG) ?? '').split('\n').map(parseJson).filter(isRecord) as Line[];
    const [named = this.#all('search').at(-1)?.repo] = textsAt(this.#study()?.data, 'repo');
    const known = named && (isGitUrl(named) ? named : realPath(resolve(realPath(dir), named)));
    if (known && known !== repo && (isGitUrl(known) || existsSync(known) || this.#study()))
      throw unmet(
        `${dir} was mined from ${known}, not from ${repo}.`,
        `Choose another folder, or correct "repo" in its ${STUDY}.`,
      );
  }

  /** The options, with the lasting flags of the last search where these give none. */
  withLastFlags(options: MineOptions): MineOptions {
    const last = this.#all('search').at(-1)?.flags ?? {};
    // An existing study holds the settings, and a format belongs to its command.
    const isOver = (flag: string) =>
      (flag === 'set' && this.#study() !== null) || (flag === 'format' && options.test !== undefined);
    return {
      ...options,
      ...Object.fromEntries(LASTING.map((flag) => [flag, options[flag] ?? (isOver(flag) ? undefined : last[flag])])),
    };
  }

  /** The settings of an existing study, which the user may have edited. Null if there is no study yet. */
  settings(given: Frame['settings']): Frame['settings'] | null {
    const data = this.#study()?.data;
    if (data === undefined) return null;
    const [other] = given.find(([path, value]) => canonical(valueAt(data, ...path)) !== canonical(value)) ?? [];
    if (other)
      throw invalid(
        `--set ${other.join('.')} differs from ${join(this.dir, STUDY)}, whose keys mine leaves as they are.`,
        'Edit the study, and leave the flag out.',
      );
    const mounts = textsAt(data, 'isolation', 'mounts').map((path) =>
      path.startsWith('~') ? path : resolve(this.dir, path),
    );
    const settings = CONDITIONS.map((path): Frame['settings'][number] => [path, valueAt(data, ...path)]).filter(
      ([, value]) => value !== undefined,
    );
    return mounts.length > 0 ? [...settings, [['isolation', 'mounts'], mounts]] : settings;
  }

  begin(options: MineOptions, settings: Frame['settings']): void {
    const flags: Flags = Object.fromEntries(LASTING.map((flag) => [flag, options[flag]]));
    const data = withSettings({}, settings).toJS();
    this.#terms = digestJson([{ ...flags, set: null }, CONDITIONS.map((path) => valueAt(data, ...path))]);
    this.#waiting = [{ type: 'search', repo: this.repo, flags }];
  }

  /** The cells that the study has or will have. One that the user took out stays out. */
  get kept(): Kept[] {
    const present = this.#ids();
    const written = new Set(this.#study() ? this.#all('written').flatMap(({ ids }) => ids) : []);
    return this.#all('kept').filter(({ cell }) => present.has(cell.id) || !written.has(cell.id));
  }

  /** How many cells that makes, with those that the user wrote. */
  get count(): number {
    return new Set([...this.#ids(), ...this.kept.map(({ cell }) => cell.id)]).size;
  }

  /** The candidates that earlier searches dropped, and that would fare no better now. */
  get dropped(): DroppedCell[] {
    const kept = new Set(this.#all('kept').map(({ cell }) => cell.id));
    return this.#all('dropped').flatMap(({ dropped, terms }) =>
      terms === this.#terms && !TRANSIENT.includes(dropped.reason) && !kept.has(dropped.id) ? dropped : [],
    );
  }

  /** Returns a test of whether a candidate is settled already. */
  settled(): (candidate: { id: string; oracle: string | null }) => boolean {
    const cells = [...this.#cells(), ...this.#all('kept').map(({ cell }) => cell)];
    const ids = new Set([...cells, ...this.dropped].flatMap((cell) => textsAt(cell, 'id')));
    const oracles = cells.flatMap((cell) => textsAt(cell, 'oracle'));
    return ({ id, oracle }) => ids.has(id) || oracles.some((sha) => sha.length >= 7 && oracle?.startsWith(sha));
  }

  record(result: Kept | DroppedCell): void {
    if (!isDropped(result)) this.#append({ type: 'kept', ...result });
    else if (result.logs) this.#append({ type: 'dropped', dropped: result, terms: this.#terms });
    else this.#waiting.push({ type: 'dropped', dropped: result, terms: this.#terms });
  }

  /** Writes the study, or adds to it. `order` holds this search's cells as the history has them. No input is replaced. */
  writeStudy(frame: Frame, order: string[]): void {
    // The user may have edited the study during the search.
    const study = this.#study();
    const present = this.#ids();
    const entries = this.kept
      .filter(({ cell }) => !present.has(cell.id))
      .sort((a, b) => order.indexOf(a.cell.id) - order.indexOf(b.cell.id))
      .map(({ entry }) => entry);
    if (entries.length === 0) return;
    const wanted = Object.entries(filesOf(entries));
    const files = Object.fromEntries(wanted.map(([path, text]) => [path, this.#read(path) ?? text]));
    const fresh = Object.fromEntries(wanted.filter(([path]) => !isTaken(join(this.dir, path))));
    // Where the user changed a command at the top, the new cells follow that change as the old ones do.
    const common = study ? (this.#all('written').at(-1)?.common ?? commandsIn(study.data)) : commonCommands(entries);
    if (study) {
      const text = extendedStudy(study.text, study.document, entries, common, files);
      writeFiles(this.dir, fresh);
      writeAtomic(realPath(join(this.dir, STUDY)), text);
    } else writeStudyFolder(this.dir, { ...fresh, [STUDY]: newStudy(frame, entries, files) });
    this.#append({ type: 'written', ids: entries.map(({ keys }) => keys.id), common });
  }

  /** A summary that the user has changed is kept under another name. */
  writeSummary(text: string): void {
    const [file, old] = [join(this.dir, SUMMARY), this.#read(SUMMARY)];
    if (old !== null && sha256(old) !== this.#all('summary').at(-1)?.sha256)
      renameSync(file, freePath(join(this.dir, 'mining-earlier.md')));
    writeAtomic(file, text);
    this.#append({ type: 'summary', sha256: sha256(text) });
  }

  #all<T extends Line['type']>(type: T) {
    return this.#lines.filter((line): line is Extract<Line, { type: T }> => line.type === type);
  }

  #append(line: Line): void {
    const lines = [...this.#waiting.splice(0), line];
    // A search starts on a line of its own, even after one that was cut short.
    try {
      mkdirSync(this.dir, { recursive: true });
      appendFileSync(
        join(this.dir, LOG),
        lines.map((each) => `${each.type === 'search' ? '\n' : ''}${JSON.stringify(each)}\n`).join(''),
      );
    } catch (error) {
      throw unmet(
        `${join(this.dir, LOG)} cannot be written: ${messageOf(error)}.`,
        "Check its folder's permissions and free space.",
      );
    }
    this.#lines.push(...lines);
  }

  #read(name: string): string | null {
    return isTaken(join(this.dir, name)) ? readFileSync(join(this.dir, name), 'utf8') : null;
  }

  #study() {
    const text = this.#read(STUDY);
    if (text === null) return null;
    const document = parseDocument(text);
    const [error] = document.errors;
    if (!error) return { text, document, data: document.toJS() as unknown };
    const message = `mine cannot add to a study that is not YAML: ${error.message.replace(/ at line [\s\S]*/, '')}.`;
    const remedy = 'Correct it, and run mine again. The cells found so far are kept.';
    throw new Refusal('invalid', [{ file: join(this.dir, STUDY), line: error.linePos?.[0].line, message, remedy }]);
  }

  #cells(): unknown[] {
    return [valueAt(this.#study()?.data, 'cells') ?? []].flat();
  }

  #ids(): Set<string> {
    return new Set(this.#cells().flatMap((cell) => textsAt(cell, 'id')));
  }
}

function commandsIn(study: unknown): Commands {
  const { install = null, setup = null, prepare = null } = mapAt(study);
  const { run, format } = mapAt(study, 'checks', 'acceptance');
  return { install, setup, prepare, acceptance: { run, format } } as Commands;
}
