import { digestJson } from '../base/digest.js';
import { withoutPlaces } from './digest.js';
import type { Cell, Spec } from './types.js';

/** Returns the digest of all in a study that can bear on one arm's trials of one cell, apart from the cell's commits. */
export function trialDigests(spec: Spec): (cell: Cell, arm: string) => string {
  const { name, question, vary, repeats, budget, amendments, report, decide, ...bearing } = spec;
  // Scoring and the metrics of usage are applied to reused work anew.
  const { cells, arms, gates, scoring, metrics, inputs, limits, isolation, ...rest } = bearing;
  // Whether a sandbox was really used is disclosed with each reused root.
  const { runtime, ...confinement } = isolation;
  const { attempts, backoff, ...allowed } = limits;
  const shared = { ...rest, isolation: { ...confinement, sandbox: null }, ...allowed };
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
    return digestJson(withoutPlaces({ shared, task, contestant, inputs: Object.fromEntries(used) }));
  };
}
