import { LIMITS } from '../../base/limits.js';
import { type Finding, type Path, showPath } from '../finding.js';
import type { AuthoredCheck, AuthoredService } from '../schema/cell.js';
import type { AuthoredStudy } from '../schema/study.js';
import { isScoredOnly } from '../scoring.js';
import { closest, suggest } from '../suggest.js';
import type { Cell, StepUse } from '../types.js';
import { exactlyOne, type Rule } from './rule.js';

/** What every cell lacks is one problem of the study's, not one for each cell. */
function* lacking(cells: Cell[], lacks: (cell: Cell) => boolean, key: Path, what: string, remedy: string) {
  const indexes = [...cells.keys()].filter((index) => lacks(cells[index] as Cell));
  const paths = indexes.map((index) => ['cells', index, ...key]);
  if (indexes.length > 0 && indexes.length === cells.length) {
    yield { path: key, needs: paths, message: `The study has no ${what}.`, remedy };
    return;
  }
  for (const [position, index] of indexes.entries()) {
    const message = `The cell ${cells[index]?.id ?? index} has no ${what}.`;
    yield { path: paths[position] as Path, needs: [key], message, remedy };
  }
}

export const cellsHaveARepo: Rule = ({ spec }) =>
  lacking(spec.cells, ({ repo }) => repo === '', ['repo'], '"repo"', 'Add "repo": a path, a bundle or a git URL.');

export const cellsHaveAcceptance: Rule = ({ spec }) => {
  const slip = closest('acceptance', Object.keys(spec.cells.find(({ checks }) => !checks.acceptance)?.checks ?? {}));
  if (isScoredOnly(spec) && !slip) return [];
  const remedy = slip
    ? `Did you mean "acceptance" where it says "${slip}"?`
    : 'Add checks.acceptance, with the command that decides pass or fail.';
  return lacking(spec.cells, ({ checks }) => !checks.acceptance, ['checks', 'acceptance'], 'acceptance check', remedy);
};

export const mustRunIsExpected: Rule = ({ spec }) =>
  spec.cells.flatMap(({ mustRun = [], expect }, index) => {
    const listed = new Set(expect);
    return mustRun.flatMap((entry, position) => {
      if (listed.has(entry)) return [];
      const message = `"mustRun" names "${entry}", which "expect" does not list.`;
      const remedy = 'Add it to "expect", or correct the name.';
      return { path: ['cells', index, 'mustRun', position], needs: [['cells', index, 'expect']], message, remedy };
    });
  });

/** Each check where it was written, so that one which all cells inherit is judged once. */
function* writtenChecks(study: AuthoredStudy): Iterable<[Partial<AuthoredCheck>, Path]> {
  for (const [name, check] of Object.entries(study.checks ?? {})) yield [check, ['checks', name]];
  for (const [index, cell] of (study.cells ?? []).entries()) {
    for (const [name, check] of Object.entries(cell.checks ?? {})) {
      if (check) yield [check, ['cells', index, 'checks', name]];
    }
  }
}

export const checksHaveACommand: Rule = function* ({ authored }) {
  for (const [check, path] of writtenChecks(authored)) {
    const name = String(path.at(-1));
    if (check.run !== undefined || authored.checks?.[name]) continue;
    const meant = closest(name, Object.keys(authored.checks ?? {}));
    yield {
      path: [...path, 'run'],
      needs: [['checks', name]],
      message: `${showPath(path)} has no "run", and the study has no such check to take it from.`,
      remedy: meant ? `Did you mean "${meant}"?` : 'Add "run".',
    };
  }
};

function* probeFindings(services: Record<string, AuthoredService> = {}, path: Path): Iterable<Finding> {
  for (const [name, { ready }] of Object.entries(services)) {
    if (ready) yield* exactlyOne(ready, ['http', 'run'], [...path, 'services', name, 'ready']);
  }
}

export const servicesAreDefined: Rule = function* ({ authored }) {
  const known = Object.keys(authored.services ?? {});
  yield* probeFindings(authored.services, []);
  for (const [{ services }, path] of writtenChecks(authored)) {
    if (!Array.isArray(services)) yield* probeFindings(services, path);
    for (const [index, name] of Array.isArray(services) ? services.entries() : []) {
      if (known.includes(name)) continue;
      yield {
        path: [...path, 'services', index],
        needs: [['services', name]],
        message: `${showPath(path)} lists the service ${name}, but the study has none of that name.`,
        remedy: known.length > 0 ? suggest(name, known, 'services') : 'Define it under "services".',
      };
    }
  }
};

export const trialsFitTheLimit: Rule = function* ({ spec: { cells, arms, repeats } }) {
  const armCount = Object.keys(arms).length;
  const trials = cells.length * armCount * repeats;
  if (trials <= LIMITS.trials) return;
  yield {
    path: [repeats > 1 ? 'repeats' : 'cells'],
    message: `${cells.length} cells × ${armCount} arms × ${repeats} repeats is ${trials} trials, and the limit is ${LIMITS.trials}.`,
    remedy: 'Lower "repeats", or split the study.',
  };
};

type Named = { name: string | undefined; path: Path };

/** Names become folders, and on macOS two that differ only in case are one folder. */
function* repeated(kind: string, names: Named[]): Iterable<Finding> {
  const seen = new Map<string, string>();
  for (const { name, path } of names) {
    if (name === undefined) continue;
    const first = seen.get(name.toLowerCase());
    if (first === undefined) seen.set(name.toLowerCase(), name);
    else {
      const message =
        first === name ? `Two ${kind} are named ${name}.` : `The ${kind} ${first} and ${name} differ only in case.`;
      yield { path, message, remedy: 'Rename one of them.' };
    }
  }
}

const keysOf = (map: object | undefined, path: Path): Named[] =>
  Object.keys(map ?? {}).map((name) => ({ name, path: [...path, name] }));

const stepNames = (steps: StepUse[], path: Path): Named[] =>
  steps.map(({ name }, index) => ({ name, path: [...path, index, 'name'] }));

export const namesAreUnique: Rule = function* ({ authored, spec }) {
  const ids = spec.cells.map(({ id }, index) => ({ name: id, path: ['cells', index, 'id'] }));
  yield* repeated('cells', ids);
  for (const key of ['arms', 'checks', 'services'] as const) yield* repeated(key, keysOf(authored[key], [key]));
  for (const [index, cell] of spec.cells.entries()) {
    const own = authored.cells[index]?.checks ?? {};
    const findings = repeated('checks', keysOf(cell.checks, ['cells', index, 'checks']));
    yield* [...findings].filter(({ path }) => Object.hasOwn(own, String(path.at(-1))));
  }
  for (const [{ services }, path] of writtenChecks(authored)) {
    if (!Array.isArray(services)) yield* repeated('services', keysOf(services, [...path, 'services']));
  }
  for (const list of ['gates', 'phases', 'graders'] as const) yield* repeated(list, stepNames(spec[list], [list]));
  for (const [index, { phases = [] }] of spec.cells.entries()) {
    yield* repeated('phases', stepNames(phases, ['cells', index, 'phases']));
  }
};
