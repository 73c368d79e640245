import type { TSchema } from '@sinclair/typebox';
import type { Json } from '../base/json.js';
import type { StepResult } from '../receipts/data.js';
import type { Seat, Spec, StepUse } from '../spec/types.js';
import type { Contexts } from './context.js';

export type Stage = keyof Contexts;

/** What `run --check` looks for on the step's behalf. */
export interface Prerequisites {
  /** Programs on PATH. */
  programs?: string[];
  /** Variables of the user's environment. */
  env?: string[];
  /** Agents that it consults, by name. They are checked as an arm is. */
  seats?: Record<string, Seat>;
}

export interface OptionProblem {
  /** Relative to the step's `with`. */
  path: (string | number)[];
  message: string;
  remedy?: string;
}

export interface StepDefinition<S extends Stage = Stage, Options = Record<string, Json>> {
  name: string;
  stage: S;
  /** The JSON Schema of its `with:`. */
  options?: object | TSchema;
  /** What the schema cannot say. */
  rules?(options: Options, spec: Spec): OptionProblem[];
  prerequisites?: Prerequisites | ((options: Options) => Prerequisites);
  /** The step can pick up from its `history` after a stop or a fault between turns. Otherwise a fresh attempt follows. */
  resumable?: boolean;
  /** The step may hold a trial for a person, which ties the trial to one machine. */
  holds?: boolean | ((options: Options) => boolean);
  /** The step may be listed as a gate, a phase or a grader, whatever its `stage`. */
  anyStage?: boolean;
  /**
   * The phase waits for work that the agent left running. Such work then outlives the agent's turn, and is taken to be
   * over once this phase has ended well.
   */
  awaitsBackground?: boolean;
  /** The checks that the phase holds the agent to. Admission tries each, since an impossible one stalls every arm. */
  feedbackChecks?(options: Options): string[];
  /** The names of all metrics that it returns. With them, validation can tell a slip in a criterion's `metric`. */
  metrics?: string[];
  /** The gate admits a cell only if its oracle passes. A worker then proves the same before it takes the cell. */
  provesOracle?: boolean;
  /** What the template under this key of the phase's `templates` option is given. Validation then tries it. */
  templateData?(key: string): TemplateData;
  run(context: Contexts[S], options: Options): StepResult | Promise<StepResult>;
}

export interface TemplateData {
  /** A value with every field that the template may use. */
  sample: object;
  /** The partials that it may include. */
  partials?: string[];
}

/** A step of any stage, as the registry holds it. Its options were validated against its own schema. */
export type AnyStep = Omit<StepDefinition<Stage, never>, 'run'> & {
  run(context: never, options: never): StepResult | Promise<StepResult>;
};

/** The built-in steps, by name. */
export type Registry = Record<string, AnyStep>;

/** The value of a trait that may depend on the step's options. */
export const traitOf = <T>(trait: T | ((options: never) => T), use: StepUse): T =>
  typeof trait === 'function' ? (trait as (options: never) => T)(use.with as never) : trait;

const STAGES: Stage[] = ['cell', 'trial', 'grade'];

/** Why a value is not a step, or null if it is one. */
export function whyNotAStep(value: unknown): string | null {
  const step = value as Partial<StepDefinition> | null | undefined;
  if (typeof step?.name !== 'string' || step.name === '') return 'a step needs a "name"';
  if (!step.stage || !STAGES.includes(step.stage)) return `a step's "stage" is one of ${STAGES.join(', ')}`;
  return typeof step.run === 'function' ? null : 'a step needs a "run" function';
}

export function defineStep<S extends Stage, Options = Record<string, Json>>(
  definition: StepDefinition<S, Options>,
): StepDefinition<S, Options> {
  const problem = whyNotAStep(definition);
  if (problem) throw new TypeError(`defineStep: ${problem}.`);
  return definition;
}
