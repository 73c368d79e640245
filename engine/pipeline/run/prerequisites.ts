import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { adapterFor } from '../../agents/registry.js';
import { isWithin } from '../../base/files.js';
import type { Problem } from '../../base/refusal.js';
import { workFolder } from '../../base/scratch.js';
import { inspectSource } from '../../git/source.js';
import { findProgram } from '../../sandbox/programs.js';
import { isRecorded } from '../../spec/agents.js';
import type { Spec, StepUse, Study } from '../../spec/types.js';
import type { AnyStep } from '../../step/define.js';
import { recordingOf } from '../admission/recording.js';
import type { Selection } from './plan.js';
import { isUnbegun } from './unbegun.js';

/* Each finds what is unmet, runs none of the study's commands, and writes nothing. `path` is a key of the study. */

export async function repositoryProblems(spec: Spec, { cells, arms }: Selection): Promise<Problem[]> {
  const named = new Map<string, { name: string; path: string }[]>();
  const selected = new Set(cells);
  for (const [index, cell] of spec.cells.entries()) {
    if (!selected.has(cell.id) || typeof cell.repo !== 'string') continue;
    const commits = [
      { name: cell.base, path: `cells.${index}.base` },
      { name: cell.oracle, path: `cells.${index}.oracle` },
      ...arms.map((arm) => ({
        name: spec.arms[arm] && recordingOf(spec.arms[arm], cell.id)?.commit,
        path: `arms.${arm}`,
      })),
    ].filter((commit): commit is { name: string; path: string } => typeof commit.name === 'string');
    named.set(cell.repo, [...(named.get(cell.repo) ?? []), ...commits]);
  }
  const problems = [...named].map(async ([repo, commits]): Promise<Problem[]> => {
    const { problem, missing } = await inspectSource(repo, [...new Set(commits.map(({ name }) => name))]);
    if (problem) return [{ path: 'repo', message: problem }];
    const inside = isWithin(repo, workFolder())
      ? [
          {
            message: `The work folder ${workFolder()} lies inside the repository.`,
            remedy: 'Set FAIRTRIAL_WORK to a folder outside it.',
          },
        ]
      : [];
    const absent = commits.filter(({ name }) => missing.includes(name));
    return [
      ...inside,
      ...absent.map(({ name, path }) => ({
        path,
        message: `${repo} has no commit ${name}.`,
        remedy: 'Fetch it, or correct the name.',
      })),
    ];
  });
  return (await Promise.all(problems)).flat();
}

export function mountProblems(spec: Spec): Problem[] {
  const ofChecks = spec.cells.flatMap(({ checks }) => Object.values(checks).flatMap(({ mounts }) => mounts));
  return [...new Set([...spec.isolation.mounts, ...ofChecks])]
    .filter((mount) => !existsSync(mount))
    .map((mount) => ({
      path: spec.isolation.mounts.includes(mount) ? 'isolation.mounts' : 'checks',
      message: `The mount ${mount} does not exist.`,
      remedy: 'Create it, or take it out of "mounts".',
    }));
}

const unset = (name: string, path: string): Problem[] =>
  process.env[name]
    ? []
    : [{ path, message: `The variable ${name} is not set.`, remedy: `Export ${name} before the run.` }];

export async function agentProblems(spec: Spec, arms: string[], sandboxed: boolean): Promise<Problem[]> {
  const live = Object.entries(spec.arms).filter(([name, arm]) => arms.includes(name) && !isRecorded(arm));
  const found = await Promise.all(
    live.map(async ([name, arm]) =>
      (await adapterFor(arm).prerequisites(arm, { sandboxed, seconds: spec.limits.time })).map((problem) => ({
        ...problem,
        path: `arms.${name}`,
      })),
    ),
  );
  const secrets = live.length > 0 ? spec.isolation.secrets.flatMap((name) => unset(name, 'isolation.secrets')) : [];
  return [...found.flat(), ...secrets].filter(
    (problem, index, all) => all.findIndex(({ message }) => message === problem.message) === index,
  );
}

/** `load` gives undefined for a custom step whose pin differs, since that file must not run. */
export async function stepProblems(
  spec: Spec,
  load: (use: StepUse) => Promise<AnyStep | undefined>,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const list of ['gates', 'phases', 'graders'] as const) {
    for (const [index, use] of spec[list].entries()) {
      const { prerequisites } = (await load(use)) ?? {};
      const needs = typeof prerequisites === 'function' ? prerequisites(use.with as never) : prerequisites;
      const path = `${list}.${index}`;
      problems.push(...(needs?.env ?? []).flatMap((name) => unset(name, path)));
      for (const program of (needs?.programs ?? []).filter((name) => !findProgram(name))) {
        problems.push({
          path,
          message: `The step ${use.name} needs ${program}, which is not on PATH.`,
          remedy: `Install ${program}.`,
        });
      }
    }
  }
  return problems;
}

const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

export function isWritableFolder(path: string): boolean {
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

export function rootProblems(root: string): Problem[] {
  const nearest = nearestExisting(resolve(root));
  if (!isWritableFolder(nearest)) {
    const message = `The root ${root} cannot be used: ${nearest} is not a folder that you can write to.`;
    return [{ message, remedy: 'Choose another --root.' }];
  }
  if (!existsSync(root) || isUnbegun(root)) return [];
  const remedy = existsSync(`${root}/receipts.jsonl`)
    ? `Choose another --root, or continue that run with "fairtrial resume ${root}".`
    : 'Choose a new or empty folder with --root.';
  return [{ message: `The root ${root} is not an empty folder.`, remedy }];
}

/** Gives each problem the line of its key. */
export const located = (study: Study, problems: Problem[]): Problem[] =>
  problems.map((problem) => {
    if (problem.path === undefined || problem.file !== undefined) return problem;
    const [top = '', ...rest] = problem.path.split('.');
    const path =
      top === 'arms' ? [top, rest.join('.')] : [top, ...rest.map((key) => (/^\d+$/.test(key) ? Number(key) : key))];
    return { ...problem, ...study.locate(path) };
  });
