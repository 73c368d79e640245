import { digestFile } from '../../base/digest.js';
import { canonical, isRecord, type Json } from '../../base/json.js';
import { AGENTS, isRecorded } from '../agents.js';
import { type ArmDifference, armDifferences, MAP_KEYS } from '../confounds.js';
import { listOf, type Path, showValue } from '../finding.js';
import { suggest } from '../suggest.js';
import type { Rule } from './rule.js';

const runningAgents = Object.values(AGENTS).filter(({ kind }) => kind === 'cli' || kind === 'command');
const VARIABLE = [...new Set(['agent', ...runningAgents.flatMap(({ keys }) => keys), ...MAP_KEYS])];

const isVariable = (key: string) => VARIABLE.includes(key) || MAP_KEYS.some((map) => key.startsWith(`${map}.`));

export const varyNamesSettings: Rule = function* ({ spec }) {
  for (const [index, key] of (spec.vary ?? []).entries()) {
    if (isVariable(key)) continue;
    const message = `"vary" lists ${showValue(key)}, which is not a setting of an arm.`;
    yield { path: ['vary', index], message, remedy: suggest(key, VARIABLE, 'settings') };
  }
};

/** A difference in `env` or `files`, entry by entry. */
function split({ key, values }: ArmDifference): { path: Path; values: [string, Json][] }[] {
  const byArm = Object.entries(values);
  const first = byArm[0]?.[1];
  if (!MAP_KEYS.includes(key) || !isRecord(first)) return [{ path: [key], values: byArm }];
  return Object.keys(first).map((entry) => ({
    path: [key, entry],
    values: byArm.map(([arm, map]) => [arm, (map as Record<string, Json>)[entry] ?? null]),
  }));
}

function shown(value: Json, key: Path): string {
  if (value === null) return 'not set';
  return key[0] === 'files' ? String(value).replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, '$1…') : showValue(value);
}

export const armsDifferOnlyInVary: Rule = function* ({ spec, references }) {
  const { vary } = spec;
  if (!vary?.every(isVariable)) return;
  const contentOf = (key: string) => {
    try {
      return digestFile(references.find((reference) => reference.key === key)?.absolute ?? '');
    } catch {
      return spec.inputs[key]?.sha256 || key;
    }
  };
  // A price follows its model, and no agent ever sees it.
  const free = vary.includes('model') || vary.includes('agent') ? [...vary, 'price'] : vary;
  const arms = Object.fromEntries(Object.entries(spec.arms).filter(([, arm]) => arm.agent && !isRecorded(arm)));

  for (const { path, values } of armDifferences({ ...spec, arms }, contentOf).flatMap(split)) {
    const key = path.join('.');
    if (free.includes(key) || free.includes(String(path[0]))) continue;
    const [a, first] = values[0] as [string, Json];
    const [b, second] = values.find(([, value]) => canonical(value) !== canonical(first)) as [string, Json];
    const allowed = vary.length > 0 ? `only ${listOf(vary)}` : 'nothing';
    yield {
      path: ['arms', second === null ? a : b, ...path],
      needs: [a, b].map((arm) => ['arms', arm, ...path]),
      message: `Arms ${a} and ${b} differ in ${key} (${shown(first, path)}, ${shown(second, path)}), but ${allowed} may vary.`,
      remedy: `Give both the same value, or add ${key} to "vary".`,
    };
  }
};
