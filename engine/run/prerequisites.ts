import { execFile } from 'node:child_process';
import { constants, existsSync } from 'node:fs';
import { arch, release, type } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Driver } from '../agents/driver.js';
import { adapterFor } from '../agents/registry.js';
import { isFolder, isWithin, mayAccess } from '../base/files.js';
import { engineVersion } from '../base/package.js';
import { type Problem, Refusal } from '../base/refusal.js';
import { workFolder } from '../base/scratch.js';
import { recordingOf } from '../cell/materials.js';
import { inspectSource } from '../git/source.js';
import { LOG } from '../receipts/chain.js';
import type { Toolchain } from '../receipts/data.js';
import { type BackendChoice, chooseBackend } from '../sandbox/backends.js';
import { isRecorded } from '../spec/agents.js';
import { phasesInUse } from '../spec/resolve.js';
import type { JudgeRole } from '../spec/scoring.js';
import type { Seat, Spec, Study } from '../spec/types.js';
import { traitOf } from '../step/define.js';
import type { StepLoader } from '../step/load.js';
import type { Selection } from './plan.js';
import { isUnbegun } from './root.js';

/* Finds what is unmet. Nothing here runs a command of the study or writes a file. `path` is a key of the study. */

/** The isolation and the tools that this machine has for a study. */
export type Machine = BackendChoice & { toolchain: Toolchain };

export async function inspectMachine(spec: Spec): Promise<Machine> {
  const gitVersion = promisify(execFile)('git', ['--version']).then(
    ({ stdout }) => stdout.replace('git version', '').trim(),
    () => null,
  );
  const [git, choice] = await Promise.all([gitVersion, chooseBackend(spec)]);
  const os = `${type()} ${release()} ${arch()}`;
  const { version: sandbox, image } = choice.backend;
  const toolchain = { engine: engineVersion(), node: process.versions.node, git, os, sandbox, ...(image && { image }) };
  const noGit = git ? [] : [{ message: 'git is not on PATH.', remedy: 'Install git.' }];
  return { ...choice, problems: [...noGit, ...choice.problems], toolchain };
}

/** The parts of a study that are about to run on this machine. */
export interface Demands {
  /** The cells that will be sealed, with the arms whose recorded commits they take. */
  sealing?: Selection;
  /** The arms whose agent will run. */
  working?: string[];
  steps?: ('gates' | 'phases' | 'graders')[];
  judges?: readonly JudgeRole[];
}

/** Everything that this machine lacks for the demands. `run`, `resume`, `--check` and a worker all ask here. */
export async function findProblems(spec: Spec, load: StepLoader, machine: Machine, demands: Demands) {
  const { sealing, working = [], steps = [], judges = [] } = demands;
  const { backend } = machine;
  // Without the study's image, nothing more can be said about what its sessions would find.
  if (machine.problems.some(({ path }) => path === 'isolation.image')) return machine.problems;
  const live = Object.entries(spec.arms).filter(([name, arm]) => working.includes(name) && !isRecorded(arm));
  const seats = new Map<string, Seat>(live.map(([name, arm]) => [`arms.${name}`, arm]));
  const ofSteps: Problem[] = [];
  for (const list of steps) {
    const uses = list === 'phases' ? phasesInUse(spec) : spec[list].map((use, index) => ({ use, path: [list, index] }));
    for (const { use, path: place } of uses) {
      const { env = [], programs = [], seats: consulted = {} } = traitOf((await load(use))?.prerequisites, use) ?? {};
      const path = place.join('.');
      ofSteps.push(...env.flatMap((name) => unset(name, path)));
      for (const program of programs.filter((name) => !backend.findProgram(name))) {
        const message = `The step ${use.name} needs ${program}, which is not on ${backend.image ? "the image's " : ''}PATH.`;
        ofSteps.push({ path, message, remedy: `Install ${program}${backend.image ? ' in the image' : ''}.` });
      }
      // If a reviewer's lack were found later, it would waste the arm's work.
      for (const [name, seat] of live.length > 0 ? Object.entries(consulted) : [])
        seats.set(`${path}.with.seats.${name}`, seat);
    }
  }
  for (const role of judges) {
    const seat = spec.scoring?.judges[role];
    if (seat) seats.set(`scoring.judges.${role}`, seat);
  }
  const [repositories, agents] = await Promise.all([
    sealing ? repositoryProblems(spec, sealing) : [],
    seatProblems(seats, {
      sandboxed: backend.isolates,
      inImage: backend.image && backend.findProgram,
      seconds: spec.limits.time,
      env: spec.env,
    }),
  ]);
  const secrets = live.length > 0 ? spec.isolation.secrets.flatMap((name) => unset(name, 'isolation.secrets')) : [];
  return [...machine.problems, ...repositories, ...mountProblems(spec), ...agents, ...secrets, ...ofSteps];
}

export const refuse = (problems: Problem[]): void => {
  if (problems.length > 0) throw new Refusal('unmet', problems);
};

async function repositoryProblems(spec: Spec, { cells, arms }: Selection): Promise<Problem[]> {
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

function mountProblems(spec: Spec): Problem[] {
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

/** What agents lack, such as a CLI or a key. `seats` is keyed by where the study names each. */
async function seatProblems(seats: Map<string, Seat>, machine: Parameters<Driver['prerequisites']>[1]) {
  const asked = [...seats].map(async ([path, seat]) =>
    (await adapterFor(seat).prerequisites(seat, machine)).map((problem) => ({ ...problem, path })),
  );
  const problems = (await Promise.all(asked)).flat();
  // What several arms lack is said once.
  const isFirst = (problem: Problem) => problems.find(({ message }) => message === problem.message) === problem;
  return problems.filter((problem) => !problem.path.startsWith('arms.') || isFirst(problem));
}

const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

export const isWritableFolder = (path: string): boolean =>
  isFolder(path) && mayAccess(path, constants.R_OK | constants.W_OK);

export function rootProblems(root: string): Problem[] {
  const nearest = nearestExisting(resolve(root));
  if (!isWritableFolder(nearest)) {
    const message = `The root ${root} cannot be used: ${nearest} is not a folder that you can write to.`;
    return [{ message, remedy: 'Choose another --root.' }];
  }
  if (!existsSync(root) || isUnbegun(root)) return [];
  const remedy = existsSync(join(root, LOG))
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
