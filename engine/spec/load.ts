import { resolve } from 'node:path';
import { type Problem, Refusal } from '../base/refusal.js';
import { specDigest } from './digest.js';
import { type Finding, Malformed, type Path, showPath } from './finding.js';
import { InputTable, Interpreter } from './interpret.js';
import { resolveStudy } from './resolve.js';
import { RULES } from './rules/index.js';
import { unmeasuredMetrics } from './rules/scoring.js';
import { type AuthoredStudy, StudySchema } from './schema/study.js';
import { hasSheets } from './scoring.js';
import { readTree } from './source/files.js';
import { byInputKey } from './source/input-keys.js';
import { applyOverrides } from './source/merge.js';
import { type MapNode, positionOf, trail } from './source/node.js';
import { resolveSteps, type StepCatalog } from './steps.js';
import type { Study } from './types.js';
import { checkShape } from './validate.js';

export interface LoadOptions {
  /** `key.path=value`, as given to `--set`. */
  set?: string[];
  catalog: StepCatalog;
}

/** A study as far as it could be read. It is valid only if there are no problems. */
export interface Reading extends Pick<Interpreter, 'references' | 'commits'> {
  study: Study;
  root: MapNode;
  problems: Problem[];
}

function locate(root: MapNode, path: Path): ReturnType<Study['locate']> {
  const { origin, line, column } = (trail(root, path).findLast(({ place }) => place.origin.depth !== null) ?? root)
    .place;
  return { file: origin.name, line, column };
}

function toProblem(root: MapNode, { path, message, remedy, rule = 'schema' }: Finding): Problem {
  const { place } = trail(root, path).at(-1) ?? root;
  return { ...positionOf(place), path: showPath(path), message, remedy, rule };
}

function inReadingOrder(problems: Problem[]): Problem[] {
  const files = [...new Set(problems.map(({ file }) => file))];
  return problems.toSorted(
    (a, b) =>
      files.indexOf(a.file) - files.indexOf(b.file) ||
      (a.line ?? 0) - (b.line ?? 0) ||
      (a.column ?? 0) - (b.column ?? 0),
  );
}

/** Throws only when there is no YAML to judge. `draft` stands in for the file's text. */
export async function readStudy(file: string, { set = [], catalog }: LoadOptions, draft?: string): Promise<Reading> {
  const problems: Problem[] = [];
  const tree = readTree(file, problems, draft);
  // Keyed before the overrides, so that they can name an input, and after them, since they can add one.
  const root = byInputKey(applyOverrides(byInputKey(tree.root), set, problems));
  const inputs = new InputTable(root);
  const { sources } = inputs;

  const interpreter = new Interpreter(inputs);
  const authored = interpreter.read(root, StudySchema, []) as AuthoredStudy;
  const findings: Finding[] = await checkShape(StudySchema, authored, []);
  const malformed = new Malformed();
  malformed.drop(findings, authored);

  const spec = resolveStudy(authored);
  const scope = { root, authored, spec, sources, catalog, interpreter, malformed, stepMetrics: [] };
  findings.push(...(await resolveSteps(scope, findings.length === 0)));

  const { references, seats, commits, texts } = interpreter;
  for (const [rule, check] of Object.entries(RULES)) {
    for (const finding of check({ authored, spec, file: resolve(file), sources, references, seats, texts })) {
      if (!malformed.explains(finding)) findings.push({ ...finding, rule });
    }
  }

  const study: Study = {
    file: resolve(file),
    spec,
    digest: specDigest(spec),
    overrides: set,
    warnings: [...unmeasuredMetrics(spec, scope.stepMetrics)].map((finding) => toProblem(root, finding)),
    sources,
    texts: tree.texts,
    locate: (path) => locate(root, path),
  };
  const all = [...problems, ...findings.map((finding) => toProblem(root, finding))];
  if (hasSheets(spec) && !malformed.explains({ path: [], needs: [['scoring']] })) {
    const { readSheets } = await import('./sheets/read.js');
    const paths = new Map(references.map(({ key, absolute }) => [key, absolute]));
    all.push(...readSheets(spec, (key) => paths.get(key) ?? key).problems);
  }
  return { study, root, references, commits, problems: inReadingOrder(all) };
}

/** Reads a study, or refuses it with all of its problems at once. Pins are not compared: see `pinProblems`. */
export async function loadSpec(file: string, options: LoadOptions): Promise<Study> {
  const { study, problems } = await readStudy(file, options);
  if (problems.length > 0) throw new Refusal('invalid', problems);
  return study;
}
