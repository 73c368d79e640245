import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { isWithin } from '../base/files.js';
import { buildEtc } from './etc.js';
import { toolchainFolders } from './toolchain.js';

/** Host paths that no sandbox shows, even inside a mount. */
export interface Hidden {
  /** A toolchain on PATH may lie inside one of these, as inside the user's home. */
  places: string[];
  /** Nothing on PATH inside these is shown: the repositories, the root and the work folder. */
  answers: string[];
}

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'];
/** A sandbox has its own. */
const PRIVATE = ['/tmp', '/proc', '/dev', '/etc', '/trial', '/workspace'];

const real = (paths: string[]): string[] => paths.filter((path) => existsSync(path)).map((path) => realpathSync(path));
const depth = (path: string): number => path.split('/').length;

/** What a sandbox shows of the host: the system, the toolchain and the study's mounts, all read-only. */
export class View {
  readonly #system: string[];
  readonly #systemFolders: string[];
  readonly #toolchain = toolchainFolders();
  readonly #known = new Map<string, string[]>();
  #hidden: string[] = [];
  #answers: string[] = [];

  constructor(etc: string, hidden: Hidden) {
    const present = SYSTEM.filter((path) => existsSync(path));
    const links = present.filter((path) => lstatSync(path).isSymbolicLink());
    this.#systemFolders = [...present.filter((path) => !links.includes(path)), ...buildEtc(etc)];
    this.#system = [...links.flatMap((path) => ['--symlink', readlinkSync(path), path]), '--ro-bind', etc, '/etc'];
    this.hide({ ...hidden, places: [...hidden.places, homedir()] });
  }

  hide({ places, answers }: Hidden): void {
    this.#answers = [...new Set([...this.#answers, ...real(answers)])];
    this.#hidden = [...new Set([...this.#hidden, ...real(places), ...this.#answers])].filter((path) => path !== '/');
    this.#known.clear();
  }

  /** Whether a file under one of these mounts is hidden all the same. */
  conceals(file: string, mounts: string[]): boolean {
    const nearest = (folders: string[]) =>
      Math.max(0, ...folders.filter((folder) => isWithin(folder, file)).map(depth));
    return nearest(this.#hidden) >= nearest(real(mounts));
  }

  /** Every host folder that a sandbox with these mounts shows. */
  shown(mounts: string[]): string[] {
    const toolchain = this.#toolchain.filter(
      (path) =>
        !isWithin('/etc', path) &&
        !PRIVATE.some((folder) => isWithin(path, folder)) &&
        !SYSTEM.some((folder) => isWithin(folder, path)) &&
        !this.#answers.some((folder) => isWithin(folder, realpathSync(path))),
    );
    return [...new Set([...this.#systemFolders, ...toolchain, ...mounts])];
  }

  /** bubblewrap's arguments. The deepest rule for a path wins, and at equal depth hiding does. */
  arguments(mounts: string[]): string[] {
    const key = mounts.join('\0');
    const known = this.#known.get(key) ?? this.#plan(mounts);
    this.#known.set(key, known);
    return known;
  }

  #plan(mounts: string[]): string[] {
    const shown = this.shown(mounts).map((at) => ({ at, from: realpathSync(at) }));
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
    const hide = (from: string, at: string) =>
      statSync(from).isDirectory() ? ['--tmpfs', at] : ['--ro-bind', '/dev/null', at];
    return [
      ...this.#system,
      ...applied.flatMap(({ at, from, hides }) => (hides ? hide(from, at) : ['--ro-bind', from, at])),
    ];
  }
}
