import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import { messageOf } from '../base/refusal.js';
import { type Finding, type Malformed, type Path, showPath, showValue } from './finding.js';
import { pinMatches } from './inputs.js';
import type { Interpreter } from './interpret.js';
import type { AuthoredStep } from './schema/cell.js';
import type { AuthoredStudy } from './schema/study.js';
import { isScoredOnly } from './scoring.js';
import { childOf, type MapNode, type Node, trail } from './source/node.js';
import { closest, suggest } from './suggest.js';
import type { Spec, StepUse } from './types.js';
import { checkShape } from './validate.js';

export interface StepFinding {
  /** Relative to the step's `with`. */
  path: Path;
  message: string;
  remedy?: string;
}

/** What validation needs to know of a step. */
export interface StepShape {
  name: string;
  stage: 'cell' | 'trial' | 'grade';
  /** It may be in any list, whatever its `stage`. */
  anyStage?: boolean;
  /** The JSON Schema of its `with`. A step without one takes no options. */
  options?: object;
  metrics?: string[];
  /** Called only with options that fit the schema. */
  // biome-ignore lint/suspicious/noExplicitAny: each step has its own type of options
  rules?(options: any, spec: Spec): StepFinding[];
}

export interface StepCatalog {
  builtIn: Record<string, StepShape>;
  /** Imports a user's step. It is called only for a file whose pin matches. */
  load(absoluteFile: string): Promise<StepShape>;
}

const LISTS = { cell: 'gates', trial: 'phases', grade: 'graders' } as const;
type List = (typeof LISTS)[StepShape['stage']];

const DEFAULTS: Record<List, string[]> = {
  gates: ['red-at-base', 'green-with-oracle', 'blind-prompt'],
  phases: ['agent'],
  graders: [],
};

const NO_OPTIONS = { type: 'object', additionalProperties: false };

export interface StepScope {
  root: Node;
  authored: AuthoredStudy;
  spec: Spec;
  sources: Record<string, string>;
  catalog: StepCatalog;
  interpreter: Interpreter;
  malformed: Malformed;
  /** Gets the metrics of each step, or null for a user's step that does not name its own. */
  stepMetrics: (string[] | null)[];
}

const isModule = (uses: string) => /^\.{0,2}\//.test(uses);

/** Names that were written win. The others are what the step uses, with a number from the second on. */
function namesOf(steps: AuthoredStep[]): string[] {
  const taken = new Set(steps.flatMap(({ name }) => name?.toLowerCase() ?? []));
  return steps.map(({ name, uses = 'run' }) => {
    if (name !== undefined) return name;
    const word = (isModule(uses) ? parse(uses).name : uses).replace(/[^\w.+-]+/g, '-').replace(/^[^a-z\d]+/i, '');
    const stem = word === '' || word in Object.prototype ? 'step' : word.slice(0, 100);
    let unique = stem;
    for (let copy = 2; taken.has(unique.toLowerCase()); copy++) unique = `${stem}-${copy}`;
    taken.add(unique.toLowerCase());
    return unique;
  });
}

class StepResolver {
  readonly findings: Finding[] = [];
  /** Steps whose options fit, and whose own rules are still to run. */
  readonly sound: { shape: StepShape; use: StepUse; path: Path }[] = [];

  constructor(private readonly scope: StepScope) {}

  async resolve(step: AuthoredStep, name: string, list: List, path: Path): Promise<StepUse> {
    const node = trail(this.scope.root, path)[path.length];
    const use: StepUse = { name, uses: step.uses ?? 'run', with: (step.with ?? {}) as StepUse['with'] };
    if ((step.uses === undefined) === (step.run === undefined)) {
      const needs = ['uses', 'run'].map((key) => [...path, key]);
      const message = `${showPath(path)} must have either "uses" or "run".`;
      this.report({ path, needs, message, remedy: 'Name a step with "uses", or give a shell command with "run".' });
      return use;
    }
    const shape = isModule(use.uses) ? await this.load(use, node, path) : this.builtIn(use.uses, list, path);
    this.scope.stepMetrics.push(shape?.metrics ?? (isModule(use.uses) ? null : []));
    if (!shape) return use;
    if (!shape.anyStage && LISTS[shape.stage] !== list) {
      const message = `The step ${step.uses} is of the ${shape.stage} stage, so it cannot be in "${list}".`;
      this.report({ path: [...path, 'uses'], message, remedy: `Move it to "${LISTS[shape.stage]}".` });
    }
    await this.readOptions(use, shape, node, path);
    return use;
  }

  private report(finding: Finding): undefined {
    if (!this.scope.malformed.explains(finding)) this.findings.push({ ...finding, rule: 'steps-exist' });
  }

  private builtIn(uses: string, list: List, path: Path): StepShape | undefined {
    const { builtIn } = this.scope.catalog;
    if (Object.hasOwn(builtIn, uses)) return builtIn[uses];
    const all = Object.keys(builtIn);
    const known = closest(uses, all) ? all : all.filter((name) => LISTS[builtIn[name]?.stage ?? 'cell'] === list);
    const remedy = /\.[cm]?[jt]s$/.test(uses) ? `Did you mean "./${uses}"?` : suggest(uses, known, `built-in ${list}`);
    return this.report({ path: [...path, 'uses'], message: `There is no step ${showValue(uses)}.`, remedy });
  }

  /** Code that is not what was pinned is never imported. Its pin is reported elsewhere. */
  private async load(use: StepUse, node: Node | undefined, path: Path): Promise<StepShape | undefined> {
    const { interpreter, spec, sources, catalog, root } = this.scope;
    const written = use.uses;
    const { absolute, key, pinnedBy } = interpreter.refer(written, childOf(node, 'uses') ?? root, [...path, 'uses']);
    use.uses = `./${key}`;
    if (pinnedBy === null || !existsSync(absolute)) return undefined;
    if (!pinMatches(sources[pinnedBy] ?? '', spec.inputs[pinnedBy]?.sha256)) return undefined;
    try {
      return await catalog.load(absolute);
    } catch (error) {
      const message = `The step ${written} cannot be loaded: ${messageOf(error)}`;
      const remedy = 'It must be an ES module whose default export is made by defineStep.';
      return this.report({ path: [...path, 'uses'], message, remedy });
    }
  }

  private async readOptions(use: StepUse, shape: StepShape, node: Node | undefined, path: Path): Promise<void> {
    const { interpreter, malformed, root } = this.scope;
    const at = [...path, 'with'];
    if (malformed.explains({ path: at })) return;
    const written = childOf(node, 'with');
    const entries = new Map(written?.kind === 'map' ? written.entries : []);
    const command = childOf(node, 'run');
    if (command) entries.set('run', command);
    const options: MapNode = { kind: 'map', place: (written ?? node ?? root).place, entries };
    const schema = shape.options ?? (command ? { properties: { run: { type: 'string' } } } : NO_OPTIONS);
    try {
      use.with = interpreter.read(options, schema, at) as StepUse['with'];
      const findings = await checkShape(schema, use.with, at);
      this.findings.push(...findings.map((finding) => ({ ...finding, rule: 'step-options' })));
      malformed.drop(findings, use.with, at);
      if (findings.length === 0) this.sound.push({ shape, use, path: at });
    } catch (error) {
      const message = `The options schema of the step ${use.uses} is not valid: ${messageOf(error)}`;
      this.report({ path: [...path, 'uses'], message, remedy: 'Correct "options" in the step\'s module.' });
    }
  }
}

function ownRules({ shape, use, path }: StepResolver['sound'][number], spec: Spec, isWhole: boolean): Finding[] {
  try {
    const findings = shape.rules?.(use.with, spec) ?? [];
    return findings.map((finding) => ({ ...finding, path: [...path, ...finding.path], rule: shape.name }));
  } catch (error) {
    // A step's rules are written for a valid spec, and may trip over one with gaps.
    if (!isWhole) return [];
    const message = `The rules of the step ${use.uses} threw an error: ${messageOf(error)}`;
    return [{ path, message, remedy: 'Correct "rules" in the step\'s module.', rule: shape.name }];
  }
}

/** Fills in the spec's gates, phases and graders, and returns what is wrong with them. */
export async function resolveSteps(scope: StepScope, isWhole: boolean): Promise<Finding[]> {
  const resolver = new StepResolver(scope);
  const { spec, authored } = scope;
  const resolveList = async (steps: AuthoredStep[], list: List, at: Path) => {
    const uses: StepUse[] = [];
    for (const [index, name] of namesOf(steps).entries())
      uses.push(await resolver.resolve(steps[index] as AuthoredStep, name, list, [...at, list, index]));
    return uses;
  };
  for (const list of Object.values(LISTS)) {
    const defaults = list === 'gates' && isScoredOnly(spec) ? [] : DEFAULTS[list];
    spec[list] = await resolveList(authored[list] ?? defaults.map((uses) => ({ uses })), list, []);
  }
  for (const [index, cell] of spec.cells.entries()) {
    const own = authored.cells[index]?.phases;
    if (own) cell.phases = await resolveList(own, 'phases', ['cells', index]);
  }
  return [
    ...resolver.findings,
    ...resolver.sound.flatMap((step) => ownRules(step, seenFrom(step.path, spec), isWhole)),
  ];
}

/** The rules of a phase see only the cells that run it. */
function seenFrom([top, index]: Path, spec: Spec): Spec {
  const own = top === 'cells' && spec.cells[Number(index)];
  if (own) return { ...spec, cells: [own], phases: own.phases ?? [] };
  const cells = top === 'phases' ? spec.cells.filter(({ phases }) => !phases) : [];
  return cells.length > 0 ? { ...spec, cells } : spec;
}
