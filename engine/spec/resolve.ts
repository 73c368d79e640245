import { posix } from 'node:path';
import { mapValues } from '../base/json.js';
import type { Path } from './finding.js';
import type { AuthoredArm } from './schema/arm.js';
import type { AuthoredCell, AuthoredCheck, AuthoredService } from './schema/cell.js';
import type { AuthoredStudy } from './schema/study.js';
import { resolveScoring } from './scoring.js';
import type { Arm, Cell, Check, Service, Spec, StepUse } from './types.js';

/*
 * Fills in the defaults. It also runs on a study whose malformed values were dropped, so that the rules can judge
 * the rest: nothing here may assume that a required key is there.
 */

function resolveService({ run, env = {}, ready, harvest }: AuthoredService): Service {
  const timeout = ready?.timeout ?? 60;
  const probe = ready?.http === undefined ? { run: ready?.run ?? '' } : { http: ready.http };
  return { run, env, ready: ready ? { ...probe, timeout } : null, harvest: harvest ?? null };
}

function servicesOf({ services }: Partial<AuthoredCheck>, study: AuthoredStudy): Record<string, Service> {
  const definitions = Array.isArray(services)
    ? Object.fromEntries(Object.entries(study.services ?? {}).filter(([name]) => services.includes(name)))
    : services;
  return mapValues(definitions, resolveService);
}

function resolveChecks(cell: AuthoredCell, study: AuthoredStudy, hasPrepare: boolean): Record<string, Check> {
  const checks: Record<string, Check> = {};
  for (const [name, own] of Object.entries({ ...study.checks, ...cell.checks })) {
    if (own === null) continue;
    const inherited = study.checks?.[name];
    const check = { ...inherited, ...own };
    const run = check.run ?? '';
    checks[name] = {
      run,
      format: check.format ?? 'exit-code',
      timeout: check.timeout ?? 600,
      tree: check.tree ?? (name === 'acceptance' ? 'source' : 'full'),
      git: check.git ?? (hasPrepare || /\bgit\b/.test(run)),
      ...(check.git === false && { withoutGit: true }),
      setup: check.setup ?? null,
      env: { ...inherited?.env, ...own.env },
      mounts: check.mounts ?? [],
      network: check.network ?? 'none',
      services: servicesOf(check, study),
    };
  }
  return checks;
}

function resolveCell(cell: AuthoredCell, study: AuthoredStudy): Cell {
  const { repo = '', install, setup = null, prepare = null, protect = [] } = { ...study, ...cell };
  return {
    id: cell.id,
    repo,
    base: cell.base,
    oracle: cell.oracle ?? null,
    tests: cell.tests ?? null,
    fixtures: cell.fixtures ?? null,
    expect: cell.expect ?? null,
    ...(cell.mustRun && { mustRun: cell.mustRun }),
    prompt: cell.prompt,
    tags: cell.tags ?? {},
    ...(install && { install: { run: install.run, key: install.key } }),
    setup,
    prepare,
    protect,
    checks: resolveChecks(cell, study, prepare !== null),
  };
}

function resolveArm(arm: AuthoredArm): Arm {
  const files = Object.entries(arm.files ?? {}).map(([path, content]) => [posix.normalize(path), content]);
  // The rule `skills-and-servers-can-load` holds each MCP server to exactly one of its keys.
  return { ...arm, ...(arm.files && { files: Object.fromEntries(files) }) } as Arm;
}

/** The spec without its steps, which need the catalog. */
export function resolveStudy(study: AuthoredStudy): Spec {
  const { isolation = {}, limits, budget } = study;
  return {
    version: 1,
    name: study.name,
    question: study.question ?? null,
    isolation: {
      history: isolation.history ?? 'ancestors',
      sandbox: isolation.sandbox ?? 'required',
      network: isolation.network ?? null,
      setupNetwork: isolation.setupNetwork ?? 'host',
      secrets: isolation.secrets ?? [],
      mounts: isolation.mounts ?? [],
      ...(isolation.image && { image: isolation.image }),
      ...(isolation.runtime && { runtime: isolation.runtime }),
    },
    env: study.env ?? {},
    inputs: mapValues(study.inputs, (pin) => {
      const { sha256 = '', expose = false } = typeof pin === 'string' ? { sha256: pin } : (pin ?? {});
      return { sha256: sha256.toLowerCase(), expose };
    }),
    cells: (study.cells ?? []).map((cell) => resolveCell(cell, study)),
    arms: mapValues(study.arms, resolveArm),
    vary: study.vary ?? null,
    repeats: study.repeats ?? 1,
    limits: { time: 45 * 60, attempts: 2, backoff: 5, ...limits },
    budget: { cost: budget?.cost ?? null, tokens: budget?.tokens ?? null },
    services: mapValues(study.services, resolveService),
    gates: [],
    phases: [],
    graders: [],
    scoring: study.scoring ? resolveScoring(study.scoring) : null,
    collect: study.collect ?? {},
    amendments: study.amendments ?? [],
    ...(study.metrics && { metrics: study.metrics }),
    ...(study.decide && { decide: { margin: null, saves: null, stop: 'early', seed: 0, ...study.decide } }),
    ...(study.report && { report: study.report }),
  };
}

export const phasesOf = (spec: Spec, cell: Cell): StepUse[] => cell.phases ?? spec.phases;

/** Every phase that some cell runs, with the place where it is written. */
export function phasesInUse({ phases, cells }: Spec): { use: StepUse; path: Path }[] {
  const placed = (list: StepUse[] = [], at: Path) =>
    list.map((use, index) => ({ use, path: [...at, 'phases', index] }));
  return [
    ...(cells.every((cell) => cell.phases) ? [] : placed(phases, [])),
    ...cells.flatMap((cell, index) => placed(cell.phases, ['cells', index])),
  ];
}
