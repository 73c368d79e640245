import { posix } from 'node:path';
import { withoutBom } from '../base/text.js';
import type { Adapter, ReadFile } from './adapter.js';

/* An arm's treatment is what it sets in order to change the agent's behaviour. These rules say what will not arrive. */

/** `name` is a path in the workspace for instructions, which alone have a `text`. */
export interface Item {
  kind: 'instructions' | 'skill' | 'mcp';
  name: string;
  text?: string;
}

/** A file of the workspace that keeps an item from the model, if it is there and `when` holds of its text. */
export interface Shadow {
  path: string;
  when?(text: string): boolean;
}

/** The files that some agent takes as instructions. At the top, a name in the wrong case is a mistake to catch. */
const INSTRUCTION_NAME = /^((AGENTS(\.override)?|CLAUDE(\.local)?|GEMINI)\.md)$/;
const INSTRUCTION_PATH =
  /^((agents?(\.override)?|claude(\.local)?|gemini)\.md|\.claude\/(claude|rules\/.+)\.md|\.github\/copilot-instructions\.md)$/i;

/** A CLI reads one in a subfolder, or a rule for some paths, only once the agent works there. */
export const loadsOnDemand = ({ name, text = '' }: Item): boolean =>
  !INSTRUCTION_PATH.test(name) || (name.startsWith('.claude/rules/') && /^paths:/m.test(text));

/**
 * The instruction files among an arm's `files`. `own` are those that its CLI reads. An arm often brings one file for
 * each CLI, so another CLI's counts only where the arm has none for this one.
 */
export function instructionsIn(files: { path: string; text: () => string }[], own: string[] | undefined): Item[] {
  const items = files
    .filter(({ path }) => INSTRUCTION_PATH.test(path) || INSTRUCTION_NAME.test(posix.basename(path)))
    .map(({ path, text }): Item => ({ kind: 'instructions', name: path, text: withoutBom(text()).trim() }))
    .filter(({ text }) => text !== '');
  const read = items.filter((item) => isRead(item, own));
  return read.some((item) => !loadsOnDemand(item)) ? read : items;
}

/** An entry of `own` that ends in a slash is a folder. */
const isRead = ({ name }: Item, own: string[] | undefined): boolean =>
  own?.some((path) => (path.endsWith('/') ? name.startsWith(path) : `/${name}`.endsWith(`/${path}`))) ?? true;

/** The name and description at the top of a SKILL.md. CLIs accept much there that is not YAML, so neither is parsed as such. */
export function skillHeader(text: string): { name: string | undefined; described: boolean } {
  const header = /^---\s*\n(.*?)\n---/s.exec(withoutBom(text))?.[1] ?? '';
  const name = /^name:[ \t]*["']?([A-Za-z0-9][\w.-]{0,63})["']?[ \t]*(#.*)?\r?$/m.exec(header)?.[1];
  return { name, described: /^description:[ \t]*(\r?\n[ \t]+)?[^\s#]/m.test(header) };
}

/** Whether a file's text, or the target of a link, brings in an item: as a copy, a link or an `@` import. */
const bringsIn = (text: string, { name, text: wanted = '' }: Item): boolean =>
  text.includes(wanted) ||
  text.includes(`@${name}`) ||
  text.includes(`@./${name}`) ||
  posix.normalize(text.trim()).replace(/^(\.\.\/)+/, '') === name;

/** The files of the workspace that `whyHidden` looks at. */
export const pathsBearingOn = (adapter: Adapter, item: Item): string[] => [
  ...adapter.shadows(item).map(({ path }) => path),
  ...(item.kind === 'instructions' ? adapter.instructions.filter((path) => !path.endsWith('/')) : []),
];

/** Why the CLI will not load an item in this workspace, as far as its files show. Null if nothing speaks against it. */
export function whyHidden(adapter: Adapter, item: Item, workspace: ReadFile): { cause: string; by?: string } | null {
  const { program, instructions } = adapter;
  if (item.kind === 'instructions') {
    if (loadsOnDemand(item)) return null;
    const others = instructions.filter((path) => path !== item.name && !path.endsWith('/'));
    if (others.some((path) => bringsIn(workspace(path) ?? '', item))) return null;
    if (!isRead(item, instructions)) return { cause: `${program} does not read a file of that name` };
  }
  const shadow = adapter.shadows(item).find(({ path, when }) => {
    const text = workspace(path);
    return text !== null && (when?.(text) ?? true);
  });
  return shadow ? { cause: `${program} passes over it because of ${shadow.path}`, by: shadow.path } : null;
}

export const describeItem = ({ kind, name }: Pick<Item, 'kind' | 'name'>): string =>
  ({ instructions: name, skill: `the skill ${name}`, mcp: `the MCP server ${name}` })[kind];
