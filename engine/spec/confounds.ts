import { canonical, type Json } from '../base/json.js';
import { isRecorded } from './agents.js';
import type { Arm, Spec } from './types.js';

export interface ArmDifference {
  key: string;
  /** By arm; null where it is not set. Of `env`, `files` and `mcp`, only the entries that differ. */
  values: Record<string, Json>;
}

type Settings = Record<string, Json>;
/** What stands for the content of an input, given its key. */
export type ContentOf = (key: string) => string;

/** Keys that are maps, whose entries can vary one by one. */
export const MAP_KEYS = ['env', 'files', 'mcp'];

/** A file inside a pinned folder has no digest in the spec, so there its path stands in. */
const pinnedContent = (spec: Spec) => (key: string) => spec.inputs[key]?.sha256 || key;

function settingsOf(
  { label: _, args, env, files = {}, skills = [], mcp = {}, ...rest }: Arm,
  spec: Spec,
  contentOf: ContentOf,
): Settings {
  const contents = Object.entries(files).map(([path, content]) => [
    path,
    content ? contentOf(content.file) : 'removed',
  ]);
  const settings = { ...rest, env: { ...spec.env, ...env }, files: Object.fromEntries(contents), mcp };
  const folders = skills.map(({ file }) => contentOf(file)).sort();
  return {
    ...settings,
    ...(args?.length ? { args } : {}),
    ...(skills.length > 0 ? { skills: folders } : {}),
  } as unknown as Settings;
}

/** The keys whose values are not the same in every map. An absent key counts as null. */
export function differingKeys(maps: Record<string, unknown>[]): string[] {
  const keys = new Set(maps.flatMap(Object.keys));
  return [...keys].filter((key) => new Set(maps.map((map) => canonical(map[key] ?? null))).size > 1);
}

/** Every setting in which the arms that run an agent differ. Labels never count, and files count by content. */
export function armDifferences(spec: Spec, contentOf: ContentOf = pinnedContent(spec)): ArmDifference[] {
  const arms = Object.entries(spec.arms)
    .filter(([, arm]) => !isRecorded(arm))
    .map(([name, arm]) => ({ name, settings: settingsOf(arm, spec, contentOf) }));
  return differingKeys(arms.map(({ settings }) => settings)).map((key) => {
    const entries = MAP_KEYS.includes(key) && differingKeys(arms.map(({ settings }) => settings[key] as Settings));
    const valueIn = ({ [key]: value = null }: Settings): Json =>
      entries ? Object.fromEntries(entries.map((entry) => [entry, (value as Settings)[entry] ?? null])) : value;
    return { key, values: Object.fromEntries(arms.map(({ name, settings }) => [name, valueIn(settings)])) };
  });
}
