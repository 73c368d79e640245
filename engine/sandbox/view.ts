import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { isWithin } from '../base/files.js';
import { toolchainFolders } from './toolchain.js';

/** Host paths that no sandbox shows, even inside a mount. */
export interface Hidden {
  /** A toolchain on PATH may lie inside one of these, as inside the user's home. */
  places: string[];
  /** Nothing on PATH inside these is shown: the repositories, the root and the work folder. */
  answers: string[];
}

/** The host path `from` is shown at `at`, or is hidden there. */
export interface Rule {
  at: string;
  from: string;
  hides: boolean;
  isFolder: boolean;
}

export const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'];
/** A sandbox has its own. */
const PRIVATE = ['/tmp', '/proc', '/dev', '/etc', '/trial', '/workspace'];

const real = (paths: string[]): string[] => paths.filter((path) => existsSync(path)).map((path) => realpathSync(path));
const depth = (path: string): number => path.split('/').length;

function remembered<T>(known: Map<string, T>, mounts: string[], make: () => T): T {
  const key = mounts.join('\0');
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

const DEEPEST = 3;
const FOLDERS_TRIED = 8;

/** A file at or under `path` that `wanted` accepts. A proof looks for it where nothing may be planted. */
function findFile(path: string, wanted: (file: string) => boolean, depth = 0): string | undefined {
  try {
    if (statSync(path).isFile()) return wanted(path) ? path : undefined;
    const entries = readdirSync(path, { withFileTypes: true });
    const file = entries.find((entry) => entry.isFile() && wanted(join(path, entry.name)));
    if (file) return join(path, file.name);
    for (const folder of entries.filter((entry) => entry.isDirectory() && depth < DEEPEST).slice(0, FOLDERS_TRIED)) {
      const found = findFile(join(path, folder.name), wanted, depth + 1);
      if (found) return found;
    }
  } catch {
    // What the engine cannot read, a sandbox cannot either.
  }
  return undefined;
}

/** What a sandbox shows of the host: the system, the toolchain and the study's mounts, all read-only. */
export class View {
  readonly #toolchain: string[];
  readonly #plans = new Map<string, Rule[]>();
  readonly #samples = new Map<string, string[]>();
  #hidden: string[] = [];
  #answers: string[] = [];

  /** With `imageToolchain`, the system and the toolchain are an image's, and the host shows only mounts. */
  constructor(
    hidden: Hidden,
    private readonly imageToolchain?: string[],
  ) {
    this.#toolchain = imageToolchain ? [] : toolchainFolders();
    this.hide({ ...hidden, places: [...hidden.places, homedir()] });
  }

  get hidden(): string[] {
    return this.#hidden;
  }

  /** The folders of the toolchain that are shown, beside the system's. */
  get toolchain(): string[] {
    if (this.imageToolchain) return this.imageToolchain;
    return this.#toolchain.filter(
      (path) =>
        !isWithin('/etc', path) &&
        !PRIVATE.some((folder) => isWithin(path, folder)) &&
        !SYSTEM.some((folder) => isWithin(folder, path)) &&
        !this.#answers.some((folder) => isWithin(folder, realpathSync(path))),
    );
  }

  hide({ places, answers }: Hidden): void {
    this.#answers = [...new Set([...this.#answers, ...real(answers)])];
    this.#hidden = [...new Set([...this.#hidden, ...real(places), ...this.#answers])].filter((path) => path !== '/');
    this.#plans.clear();
    this.#samples.clear();
  }

  /** Whether a file under one of these mounts is hidden all the same. */
  conceals(file: string, mounts: string[]): boolean {
    const nearest = (folders: string[]) =>
      Math.max(0, ...folders.filter((folder) => isWithin(folder, file)).map(depth));
    return nearest(this.#hidden) >= nearest(real(mounts));
  }

  /** Whether a sandbox with these mounts has this file, at its real path. */
  shows(file: string, mounts: string[]): boolean {
    const inPlace = this.#shown(mounts).flatMap(({ at, from }) => (at === from ? at : []));
    return !this.conceals(file, inPlace);
  }

  /** One existing file of each hidden place, under every name that a sandbox with these mounts could know it by. */
  sampleFiles(mounts: string[]): string[] {
    return remembered(this.#samples, mounts, () => {
      const shown = this.#shown(mounts);
      const sources = shown.map(({ from }) => from);
      // A sandbox has files of its own at these paths.
      const ambiguous = (file: string) => PRIVATE.some((folder) => folder !== '/tmp' && isWithin(folder, file));
      // An image has a home of its own, which may lie at the same path and hold the same names.
      const isImagesOwn = (path: string) =>
        this.imageToolchain && real([homedir()]).includes(path) && !sources.some((source) => isWithin(source, path));
      const files = this.#hidden
        .filter((path) => !isImagesOwn(path))
        .flatMap((path) => findFile(path, (file) => this.conceals(file, sources) && !ambiguous(file)) ?? []);
      const aliases = files.flatMap((file) =>
        shown.flatMap(({ at, from }) => (isWithin(from, file) ? join(at, relative(from, file)) : [])),
      );
      return [...new Set([...files, ...aliases])];
    });
  }

  /** What to mount, in order. The deepest rule for a path wins, and at equal depth hiding does. */
  rules(mounts: string[]): Rule[] {
    return remembered(this.#plans, mounts, () => this.#plan(mounts));
  }

  #shown(mounts: string[]): { at: string; from: string }[] {
    const system = SYSTEM.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory());
    const paths = new Set(this.imageToolchain ? mounts : [...system, ...this.toolchain, ...mounts]);
    return [...paths].map((at) => ({ at, from: realpathSync(at) }));
  }

  #plan(mounts: string[]): Rule[] {
    const shown = this.#shown(mounts);
    const masks = shown.flatMap(({ at, from }) =>
      this.#hidden.filter((path) => isWithin(from, path)).map((path) => ({ at: join(at, relative(from, path)), path })),
    );
    const rules = [
      ...shown.map(({ at, from }) => ({ at, from, hides: false })),
      ...masks.map(({ at, path }) => ({ at, from: path, hides: true })),
    ].sort((a, b) => depth(a.at) - depth(b.at) || Number(a.hides) - Number(b.hides));

    const applied: typeof rules = [];
    for (const rule of rules) {
      const above = applied.findLast(({ at }) => isWithin(at, rule.at));
      if (above?.hides !== rule.hides) applied.push(rule);
    }
    return applied.map((rule) => ({ ...rule, isFolder: statSync(rule.from).isDirectory() }));
  }
}
