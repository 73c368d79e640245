import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { digestJson } from '../base/digest.js';
import { isRecord } from '../base/json.js';
import type { InputFile, Spec } from '../spec/types.js';

/** The keys of every `{ file }` in a value. */
function namedFiles(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(namedFiles);
  if (!isRecord(value)) return [];
  return typeof value.file === 'string' ? [value.file] : Object.values(value).flatMap(namedFiles);
}

/** Copies of the frozen inputs, one for each audience. No command is ever given a path into the root. */
export class Inputs {
  readonly #folders = new Map<string, string>();
  readonly #answers: Set<string>;
  readonly #exposed: string[];
  #forChecks: string | undefined;

  constructor(
    private readonly spec: Spec,
    /** The snapshot's inputs. */
    readonly frozen: string,
    private readonly dir: string,
  ) {
    const arms = Object.values(spec.arms).filter(({ agent }) => agent === 'recorded');
    this.#answers = new Set(namedFiles([spec.cells.map(({ oracle }) => oracle), arms]));
    this.#exposed = Object.keys(spec.inputs).filter((key) => spec.inputs[key]?.expose);
  }

  read({ file }: InputFile): Buffer {
    return readFileSync(join(this.frozen, file));
  }

  text(source: string | InputFile): string {
    return typeof source === 'string' ? source : this.read(source).toString();
  }

  isExecutable({ file }: InputFile): boolean {
    return (statSync(join(this.frozen, file)).mode & 0o100) !== 0;
  }

  forAgents(): string {
    return this.#folder(this.#exposed);
  }

  /** All but solutions: a check runs the agent's code, which could otherwise apply the oracle. */
  forChecks(): string {
    this.#forChecks ??= this.#folder(Object.keys(this.spec.inputs));
    return this.#forChecks;
  }

  /** For a `repo` that a command builds: no arm's own files, so that studies which differ in arms share the build. */
  forRepo(): { folder: string; pins: Spec['inputs'] } {
    const ofArms = new Set(namedFiles(Object.values(this.spec.arms)));
    const pins = Object.entries(this.spec.inputs).filter(([key]) => !ofArms.has(key));
    return { folder: this.#folder(pins.map(([key]) => key)), pins: Object.fromEntries(pins) };
  }

  /** For a check whose output goes back to the agent: what the agent sees anyway, and what these commands name. */
  forFeedback(commands: string): string {
    return this.#folder([...new Set([...this.#exposed, ...this.#named(commands)])]);
  }

  /** For a judge: only what its command names. An input that arms see may tell them apart. */
  forJudge(command = ''): string {
    return this.#folder(this.#named(command));
  }

  /** For an install, which cells share: only what its command names. */
  forInstall(command: string): { folder: string; pins: Spec['inputs'] } {
    const keys = this.#named(command);
    const pins = Object.entries(this.spec.inputs).filter(([key]) => keys.includes(key));
    return { folder: this.#folder(keys), pins: Object.fromEntries(pins) };
  }

  #named(commands: string): string[] {
    return Object.keys(this.spec.inputs).filter((key) => commands.includes(key));
  }

  #folder(keys: string[]): string {
    const name = digestJson(keys).slice(0, 12);
    const known = this.#folders.get(name);
    if (known) return known;
    const folder = join(this.dir, name);
    mkdirSync(folder, { recursive: true });
    const filter = (source: string) => !this.#answers.has(relative(this.frozen, source));
    for (const key of keys) cpSync(join(this.frozen, key), join(folder, key), { recursive: true, filter });
    this.#folders.set(name, folder);
    return folder;
  }
}
