import { basename } from 'node:path';
import { digestJson } from '../base/digest.js';
import { isRecord } from '../base/json.js';
import type { Cell, Spec } from './types.js';

/** A spec, or a part of one, without the paths of this machine: repositories, sign-in files and mounts' folders. */
export function withoutPlaces(value: unknown): unknown {
  const text = JSON.stringify(value, (key, inner) => {
    if (key === 'mounts' && Array.isArray(inner)) return inner.map((path) => basename(String(path)));
    // It only restates `git: false`, and a study that says so keeps the digest that it had without it.
    if (key === 'withoutGit' && inner === true) return undefined;
    if (!isRecord(inner)) return inner;
    if (isRecord(inner.auth) && 'agent' in inner && 'file' in inner.auth) return { ...inner, auth: { file: '' } };
    // A cell. Its commits say what it is, wherever they are kept.
    return typeof inner.repo === 'string' && isRecord(inner.checks) ? { ...inner, repo: '' } : inner;
  });
  return JSON.parse(text);
}

/** Of the spec's meaning: the same wherever the study and its repository lie. */
export const specDigest = (spec: Spec): string => digestJson(withoutPlaces(spec));

/** Returns the digest of all in a study that can bear on one arm's trials of one cell, apart from the cell's commits. */
export function trialDigests(spec: Spec): (cell: Cell, arm: string) => string {
  const { name, question, vary, repeats, budget, amendments, report, decide, ...bearing } = spec;
  // Scoring and the metrics of usage are applied to reused work anew.
  const { cells, arms, gates, scoring, metrics, inputs, limits, isolation, ...rest } = bearing;
  // Whether a sandbox was really used is disclosed with each reused root.
  const { runtime, ...confinement } = isolation;
  const { attempts, backoff, ...allowed } = limits;
  const commands = Object.entries(metrics ?? {}).filter(([, { run }]) => run);
  const shared = {
    ...rest,
    ...(commands.length > 0 && { commands }),
    isolation: { ...confinement, sandbox: null },
    ...allowed,
  };
  const keys = Object.keys(inputs);
  const mentions = new Map<object, string[]>();
  const mentionedIn = (part: object): string[] => {
    const text = mentions.has(part) ? '' : JSON.stringify(part);
    const found = mentions.get(part) ?? keys.filter((key) => text.includes(key));
    mentions.set(part, found);
    return found;
  };
  // An input that only other arms or cells name is theirs. One that nothing names may be any script's helper.
  const owned = new Set([...cells, ...Object.values(arms), gates, scoring ?? {}].flatMap(mentionedIn));
  // Not a folder that holds the report's template, since it may hold a helper too.
  if (report) owned.add(report.template.file);
  const common = [...keys.filter((key) => !owned.has(key)), ...mentionedIn(shared)];

  return (cell, armName) => {
    const arm = arms[armName] ?? { agent: 'noop' };
    const used = [...common, ...mentionedIn(cell), ...mentionedIn(arm)].map((key) => [key, inputs[key]]);
    const task = { ...cell, tags: null, base: null, oracle: typeof cell.oracle === 'string' ? '' : cell.oracle };
    const contestant = { ...arm, label: null, auth: null, cells: arm.cells?.[cell.id] };
    return digestJson(
      withoutPlaces({
        shared: cell.phases ? { ...shared, phases: null } : shared,
        task,
        contestant,
        inputs: Object.fromEntries(used),
      }),
    );
  };
}
