import { posix } from 'node:path';
import { AGENT_NAMES, AGENTS, COMMON_KEYS, isRealCli, isRecorded } from '../agents.js';
import { type Finding, listOf, type Path, showPath } from '../finding.js';
import { suggest } from '../suggest.js';
import type { Seat } from '../types.js';
import { exactlyOne, type Rule } from './rule.js';

function* seatFindings(seat: Seat, path: Path): Iterable<Finding> {
  const { agent } = seat;
  if (agent === undefined) return;
  for (const key of Object.keys(seat)) {
    const takers = AGENT_NAMES.filter((name) => AGENTS[name].keys.includes(key));
    if (COMMON_KEYS.includes(key) || takers.length === 0 || takers.includes(agent)) continue;
    const cannotPin = isRealCli(seat) && takers.some((name) => isRealCli({ agent: name }));
    const cause = cannotPin ? `cannot pin ${key}` : `takes no "${key}"`;
    yield {
      path: [...path, key],
      message: `${showPath([...path, key])} would have no effect: the ${agent} agent ${cause}.`,
      remedy: `Remove it. It is for ${listOf(takers)}.`,
    };
  }
  for (const { key, cause, remedy } of AGENTS[agent]?.misfits?.(seat) ?? []) {
    yield {
      path: [...path, key],
      message: `${showPath([...path, key])} does not fit: the ${agent} agent ${cause}.`,
      remedy,
    };
  }
  if (agent === 'command' && seat.run === undefined) {
    const message = `${showPath(path)} is a command agent, but has no "run".`;
    yield { path: [...path, 'run'], message, remedy: 'Add the command. It gets the prompt on stdin.' };
  }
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
