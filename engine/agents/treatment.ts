import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Happening, McpServer, ReadFile } from '../adapters/adapter.js';
import { adapterOf } from '../adapters/registry.js';
import { type Item, instructionsIn, loadsOnDemand, skillHeader } from '../adapters/treatment.js';
import { isWithin, readIfPresent } from '../base/files.js';
import { shellQuoted } from '../base/shell.js';
import { lastWords, withoutBom } from '../base/text.js';
import { type LaidFile, layFiles } from '../git/overlay.js';
import type { Delivery } from '../receipts/data.js';
import { PROXY_ENVIRONMENT } from '../sandbox/relay-client.js';
import type { Session } from '../sandbox/session.js';
import { listInput } from '../spec/inputs.js';
import type { Arm, Seat } from '../spec/types.js';

/** What an arm sets in order to change its agent's behaviour: instruction files, skills and MCP servers. */
export interface Treatment {
  items: Item[];
  /** A skill's name -> its folder on this machine. */
  skills: Record<string, string>;
}

export const NO_TREATMENT: Treatment = { items: [], skills: {} };

const LONGEST_FILE = 1 << 20;

/** The names of a session's variables, which an MCP server should get too. */
export const variablesOf = ({ env }: Session): string[] => Object.keys({ ...env, ...PROXY_ENVIRONMENT });

/** Writes texts by their paths in a folder that an agent can write to. Null removes one, and a script is executable. */
export function layTexts(folder: string, texts: Record<string, string | null>): void {
  const files = Object.entries(texts).map(([path, text]) => ({
    path,
    mode: text?.startsWith('#!') ? '100755' : undefined,
    content: text === null ? null : Buffer.from(text),
  }));
  layFiles(folder, files);
}

/** Reads small files of a folder that an agent can write to. No link is followed out of it. */
export const filesOf =
  (folder: string): ReadFile =>
  (path) => {
    try {
      const file = realpathSync(join(folder, path));
      const found = isWithin(realpathSync(folder), file) ? readIfPresent(file, LONGEST_FILE) : null;
      return found && found.size <= LONGEST_FILE ? found.data.toString() : null;
    } catch {
      return null;
    }
  };

/** `pathOf` gives the place of an input on this machine. */
export function treatmentOf(arm: Arm, pathOf: (input: string) => string): Treatment {
  const read = (path: string) => readFileSync(path, 'utf8');
  const files = Object.entries(arm.files ?? {}).flatMap(([path, input]) =>
    input ? { path, text: () => read(pathOf(input.file)) } : [],
  );
  const folders = (arm.skills ?? []).map(({ file }) => pathOf(file));
  const skills = Object.fromEntries(
    folders.map((folder) => [skillHeader(read(join(folder, 'SKILL.md'))).name, folder]),
  );
  const named = (kind: Item['kind'], map: object = {}) => Object.keys(map).map((name): Item => ({ kind, name }));
  const instructions = instructionsIn(files, adapterOf(arm.agent)?.instructions);
  return { items: [...instructions, ...named('skill', skills), ...named('mcp', arm.mcp)], skills };
}

/** Copies the skills into a folder of the private home. */
export function installSkills({ skills }: Treatment, home: string, folder: string): void {
  const files = Object.entries(skills).flatMap(([name, source]) =>
    listInput(source).map(({ path, executable }): LaidFile => {
      const bytes = readFileSync(join(source, path));
      // Some CLIs find no header behind a byte order mark.
      const content = path === 'SKILL.md' ? Buffer.from(withoutBom(bytes.toString())) : bytes;
      return { path: `${folder}/${name}/${path}`, mode: executable ? '100755' : '100644', content };
    }),
  );
  layFiles(home, files);
}

const scriptOf = (server: string): string => `.mcp/${server}.sh`;

/**
 * Writes a script for each server that the arm starts, so that no CLI expands the command in its own way. The script
 * keeps a copy of what the server says, which shows whether the CLI fetched its tools.
 */
export function installServers({ mcp = {} }: Seat, { host, seen }: Session): McpServer[] {
  return Object.entries(mcp).map(([name, server]) => {
    if ('url' in server) return { name, url: server.url };
    const path = scriptOf(name);
    const script = `/bin/sh -c ${shellQuoted(server.run)} 2>"$0.err" | tee "$0.out"\n`;
    layTexts(host.home, { [path]: script, [`${path}.out`]: '', [`${path}.err`]: '' });
    return { name, command: '/bin/sh', args: [join(seen.home, path)] };
  });
}

function uses({ kind, name }: Item, { tool, command }: Happening & { type: 'tool' }): boolean {
  const plain = (text: string) => text.replace(/[^a-z\d]+/gi, '_');
  if (kind === 'mcp')
    return plain(tool)
      .replace(/^mcp_/, '')
      .startsWith(`${plain(name)}_`);
  return command.includes(`skills/${name}/`) || (/skill$/i.test(tool) && command.includes(`"${name}"`));
}

/** Learns, during one turn, which items of a treatment were loaded and used. */
export class DeliveryWatch {
  /** What is known before the turn, from the workspace's files or by asking the CLI: true, or why it will not load. */
  readonly expected = new Map<Item, string | true>();
  readonly #used = new Set<Item>();
  /** The servers whose list of tools was fetched. The agent could remove the log that shows it, so it is kept here. */
  readonly #fetched = new Set<Item>();

  constructor(private readonly turn: { seat: Seat; session: Session; treatment: Treatment; conversation: unknown }) {}

  see(happening: Happening): void {
    if (happening.type !== 'tool' || happening.failed) return;
    this.poll();
    for (const item of this.turn.treatment.items) {
      if (item.kind !== 'instructions' && uses(item, happening)) this.#used.add(item);
    }
  }

  poll(): void {
    for (const item of this.turn.treatment.items) {
      if (item.kind !== 'mcp' || this.#fetched.has(item)) continue;
      if (/"tools"\s*:\s*\[/.test(this.#log(item, 'out') ?? '')) this.#fetched.add(item);
    }
  }

  /** `said` is the CLI's own word. `answered`: the model was reached, so that the CLI's start is over. */
  report(said: (item: Item) => boolean | null, answered: boolean): Delivery[] | undefined {
    this.poll();
    const { items } = this.turn.treatment;
    if (items.length === 0) return undefined;
    return items.map((item) => {
      const { kind, name } = item;
      // Instructions and skills are given once, at the start of a conversation. A server starts anew for each turn.
      const isKnowable = answered && (kind === 'mcp' || this.turn.conversation === undefined);
      const loaded = isKnowable ? this.#loaded(item, said(item)) : null;
      const used = kind === 'instructions' ? null : this.#used.has(item);
      return { kind, name, loaded, used, ...(loaded === false ? { detail: this.#whyNot(item) } : {}) };
    });
  }

  #loaded(item: Item, said: boolean | null): boolean | null {
    const expected = this.expected.get(item);
    if (item.kind === 'instructions' && loadsOnDemand(item)) return null;
    if (said !== null) return said;
    if (expected !== undefined) return expected === true;
    if (item.kind === 'mcp' && this.#log(item, 'out') !== undefined) return this.#fetched.has(item);
    return this.#fetched.has(item) || this.#used.has(item) || null;
  }

  #whyNot(item: Item): string {
    const expected = this.expected.get(item);
    if (typeof expected === 'string') return `${expected}.`;
    if (item.kind !== 'mcp') return 'The agent did not give it to the model, or not all of it.';
    const words = lastWords(this.#log(item, 'err') ?? '');
    return `The agent got no tools from it.${words && ` The server said: ${words}`}`;
  }

  #log({ name }: Item, stream: 'out' | 'err'): string | undefined {
    return readIfPresent(join(this.turn.session.host.home, `${scriptOf(name)}.${stream}`), 1 << 16)?.data.toString();
  }
}

/** The commands that start an arm's servers. The inputs that they name are shown to that arm, and to no other. */
export const serverCommandsOf = ({ mcp = {} }: Seat): string =>
  Object.values(mcp)
    .flatMap((server) => ('run' in server ? server.run : []))
    .join('\n');
