import type { Spec } from './types.js';

export interface StepFinding {
  /** Relative to the step's `with`. */
  path: (string | number)[];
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
  /** Called only with options that fit the schema. */
  // biome-ignore lint/suspicious/noExplicitAny: each step has its own type of options
  rules?(options: any, spec: Spec): StepFinding[];
}

export interface StepCatalog {
  builtIn: Record<string, StepShape>;
  /** Imports a user's step. It is called only for a file whose pin matches. */
  load(absoluteFile: string): Promise<StepShape>;
}
