import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { skillHeader } from '../../adapters/treatment.js';
import { readIfPresent } from '../../base/files.js';
import { canonical, isRecord, type Json } from '../../base/json.js';
import { orNull } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';
import { AGENT_NAMES, AGENTS, COMMON_KEYS, isRealCli, isRecorded } from '../agents.js';
import { type ArmDifference, armDifferences, MAP_KEYS } from '../confounds.js';
import { type Finding, type Path, showPath, showValue } from '../finding.js';
import { digestInput } from '../inputs.js';
import { suggest } from '../suggest.js';
import type { Seat } from '../types.js';
import { exactlyOne, type Rule } from './rule.js';

/** The format `url` cannot ask this, since a service's address may hold `$TRIAL_PORT`. An agent's is used as it is. */
function* addressFindings(url: string | undefined, path: Path): Iterable<Finding> {
  if (url === undefined || URL.canParse(url)) return;
  const message = `${showPath(path)} is ${showValue(url)}, whose host or port is not valid.`;
  yield { path, message, remedy: 'Write it like http://localhost:8080/v1. Variables are not expanded here.' };
}

function* seatFindings(seat: Seat, path: Path): Iterable<Finding> {
  const { agent } = seat;
  if (agent === undefined) return;
  for (const key of Object.keys(seat)) {
    const takers = AGENT_NAMES.filter((name) => AGENTS[name].keys.includes(key));
    if (COMMON_KEYS.includes(key) || takers.length === 0 || takers.includes(agent)) continue;
    const cannotPin = key !== 'run' && isRealCli(seat) && takers.some((name) => isRealCli({ agent: name }));
    const cause = cannotPin ? `cannot pin ${key}` : `takes no "${key}"`;
    yield {
      path: [...path, key],
      message: `${showPath([...path, key])} would have no effect: the ${agent} agent ${cause}.`,
      remedy: `Remove it. It is for ${listOf(takers)}.`,
    };
  }
  for (const { key, cause, remedy } of AGENTS[agent]?.misfits?.(seat) ?? []) {
    const message = `${showPath([...path, key])} does not fit: the ${agent} agent ${cause}.`;
    yield { path: [...path, key], message, remedy };
  }
  if (agent === 'command' && seat.run === undefined) {
    const message = `${showPath(path)} is a command agent, but has no "run".`;
    yield { path: [...path, 'run'], message, remedy: 'Add the command. It gets the prompt on stdin.' };
  }
  yield* addressFindings(seat.baseUrl, [...path, 'baseUrl']);
  if (seat.auth && isRealCli(seat)) yield* exactlyOne(seat.auth, ['env', 'file'], [...path, 'auth']);
}

export const seatsFitTheirAgents: Rule = function* ({ spec, seats }) {
  for (const [name, arm] of Object.entries(spec.arms)) yield* seatFindings(arm, ['arms', name]);
  for (const { seat, path } of seats) {
    if (!isRecorded(seat)) yield* seatFindings(seat, path);
    else {
      const message = `${showPath(path)} needs an agent that runs, and ${seat.agent} does not.`;
      yield { path: [...path, 'agent'], message, remedy: 'Use a real CLI or "command".' };
    }
  }
};

/** What is wrong with a skill's folder, or else its name. */
function readSkill(folder: string): { name: string } | { cause: string; remedy: string } {
  const file = join(folder, 'SKILL.md');
  if (!existsSync(file)) return { cause: 'is not a folder with a SKILL.md', remedy: "Name the skill's folder." };
  const { name, described } = skillHeader(readIfPresent(realpathSync(file), 1 << 16)?.data.toString() ?? '');
  if (name && described) return { name };
  const remedy =
    'Start the file with the lines "---", "name: my-skill", "description: When to use it." and "---", and save it as UTF-8.';
  return { cause: `has a SKILL.md with no ${name ? 'description' : 'usable name'} in its header`, remedy };
}

export const skillsAndServersCanLoad: Rule = function* ({ spec, references }) {
  for (const [arm, { skills = [], mcp = {} }] of Object.entries(spec.arms)) {
    const names = new Set<string>();
    for (const [index, skill] of skills.entries()) {
      const { absolute = '', written } = references.find(({ key }) => key === skill?.file) ?? {};
      if (!existsSync(absolute)) continue;
      const path = ['arms', arm, 'skills', index];
      const found = readSkill(absolute);
      if ('cause' in found) yield { path, message: `The skill ${written} ${found.cause}.`, remedy: found.remedy };
      else if (!names.has(found.name)) names.add(found.name);
      else
        yield { path, message: `The arm ${arm} has two skills named ${found.name}.`, remedy: 'Remove or rename one.' };
    }
    for (const [name, server] of Object.entries(mcp)) {
      const path = ['arms', arm, 'mcp', name];
      yield* exactlyOne(server, ['run', 'url'], path);
      if ('url' in server) yield* addressFindings(server.url, [...path, 'url']);
      if (/^[A-Za-z][\w-]{0,31}$/.test(name)) continue;
      const message = `Not every agent CLI takes ${showValue(name)} as the name of an MCP server.`;
      yield { path, message, remedy: 'Use up to 32 letters, digits, _ and -, starting with a letter.' };
    }
  }
};

export const recordedWorkExists: Rule = function* ({ spec }) {
  const ids = new Set(spec.cells.map(({ id }) => id));
  for (const [name, arm] of Object.entries(spec.arms)) {
    if (arm.agent !== 'recorded') continue;
    yield* exactlyOne(arm, ['commit', 'patch', 'cells'], ['arms', name]);
    for (const [id, recording] of Object.entries(arm.cells ?? {})) {
      const path = ['arms', name, 'cells', id];
      yield* exactlyOne(recording, ['commit', 'patch'], path);
      if (ids.has(id) || ids.size === 0 || spec.cells.some((cell) => cell.id === undefined)) continue;
      const message = `The arm ${name} has work for ${JSON.stringify(id)}, but there is no such cell.`;
      yield { path, message, remedy: suggest(id, [...ids], 'cells') };
    }
  }
};

export const withdrawalsNameRecordedArms: Rule = function* ({ spec }) {
  const recorded = Object.keys(spec.arms).filter((name) => spec.arms[name]?.agent === 'recorded');
  for (const [index, { kind, arm }] of spec.amendments.entries()) {
    if (arm === undefined) continue;
    const path = ['amendments', index, 'arm'];
    if (kind !== 'withdraw')
      yield { path, message: `${showPath(path)} would have no effect: it is for a withdrawal.`, remedy: 'Remove it.' };
    else if (!recorded.includes(arm)) {
      const message = `${showPath(path)} is ${showValue(arm)}, but the study has no such recorded arm.`;
      const remedy =
        recorded.length > 0 ? suggest(arm, recorded, 'recorded arms') : 'Use "fairtrial amend" after the run.';
      yield { path, needs: [['arms']], message, remedy };
    }
  }
};

export const oracleArmsHaveOracles: Rule = function* ({ spec }) {
  const [name] = Object.entries(spec.arms).find(([, arm]) => arm.agent === 'oracle') ?? [];
  if (name === undefined) return;
  for (const [index, cell] of spec.cells.entries()) {
    if (cell.oracle !== null) continue;
    yield {
      path: ['cells', index, 'oracle'],
      message: `The arm ${name} applies each cell's oracle, but the cell ${cell.id ?? index} has none.`,
      remedy: 'Give the cell an "oracle", or remove the arm.',
    };
  }
};

export const armFilesDoNotOverlap: Rule = function* ({ authored }) {
  for (const [name, { files = {} }] of Object.entries(authored.arms ?? {})) {
    const paths = Object.keys(files);
    const within = (inner: string, outer: string) =>
      `${posix.normalize(inner)}/`.startsWith(`${posix.normalize(outer)}/`);
    for (const [index, path] of paths.entries()) {
      const other = paths.slice(0, index).find((earlier) => within(path, earlier) || within(earlier, path));
      if (other === undefined) continue;
      const message = `The arm ${name} sets both ${other} and ${path}, which overlap.`;
      yield { path: ['arms', name, 'files', path], message, remedy: 'Remove one of them.' };
    }
  }
};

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

/** A difference in `env`, `files` or `mcp`, entry by entry. */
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
  if (key[0] === 'skills') return showValue(value).replace(/([0-9a-f]{12})[0-9a-f]{52}/g, '$1…');
  return key[0] === 'files' ? String(value).replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, '$1…') : showValue(value);
}

export const armsDifferOnlyInVary: Rule = function* ({ spec, references }) {
  const { vary } = spec;
  if (!vary?.every(isVariable)) return;
  const contentOf = (key: string) =>
    orNull(() => digestInput(references.find((reference) => reference.key === key)?.absolute ?? '')) ??
    (spec.inputs[key]?.sha256 || key);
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
