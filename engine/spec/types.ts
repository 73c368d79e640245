import type { Price, Settings } from '../adapters/adapter.js';
import type { Json } from '../base/json.js';
import type { Problem } from '../base/refusal.js';
import type { ReportFormat } from '../checks/formats/index.js';
import type { AgentName } from './agents.js';
import type { Account } from './schema/account.js';
import type { Criterion, Metric, Statement } from './schema/scoring.js';

/*
 * A study after `extends`, `--set` and defaults: what the engine executes, and what a root's snapshot holds.
 * It is plain JSON. Durations are seconds, and every `file` is a key of `Spec.inputs`.
 */

export interface InputFile {
  file: string;
}

export type Network = 'none' | 'host' | string[];

export interface Isolation {
  history: 'ancestors' | 'base-only';
  sandbox: 'required' | 'preferred' | 'none';
  /** Null: the hosts that the arm's agent needs. */
  network: Network | null;
  /** The network of `install`, `setup`, `prepare` and a `repo` that a command builds. */
  setupNetwork: Network;
  secrets: string[];
  /** Absolute paths. */
  mounts: string[];
  /** With an image, commands run in a container of it. */
  image?: string;
  runtime?: 'podman' | 'docker';
}

/** What one attempt, or one check, may use. `memory` and `disk` are in bytes. */
export interface ResourceLimits {
  memory?: number;
  processes?: number;
  disk?: number;
}

export interface Service {
  run: string;
  env: Record<string, string>;
  ready: { http: string; timeout: number } | { run: string; timeout: number } | null;
  harvest: string | null;
}

export interface Check {
  run: string;
  format: ReportFormat;
  timeout: number;
  tree: 'source' | 'full';
  /** Whether the tree has the sealed `.git` in a cell that release 0.1.0 sealed. */
  git: boolean;
  /** The study says `git: false`. Any other check of a newer cell has `.git`. */
  withoutGit?: true;
  /** Installs this check's own runner, once, into `$TRIAL_TOOLS`. No agent sees that folder. */
  setup: string | null;
  env: Record<string, string>;
  mounts: string[];
  network: Network;
  services: Record<string, Service>;
}

/** An absolute path, a git URL, or a command that builds the repository in an empty folder. */
export type Repo = string | { run: string };

/** A command that installs dependencies, and globs for the only files of base that it sees. */
export interface Install {
  run: string;
  key: string[];
}

export interface Cell {
  id: string;
  repo: Repo;
  base: string;
  oracle: string | InputFile | null;
  /** Paths or globs. When both are null they are the oracle's changed test files. */
  tests: string[] | null;
  fixtures: string[] | null;
  expect: string[] | null;
  mustRun?: string[];
  prompt: string | InputFile;
  tags: Record<string, string>;
  install?: Install;
  setup: string | null;
  prepare: string | null;
  /** The study's or the cell's own globs, without the default list. */
  protect: string[];
  checks: Record<string, Check>;
  /** Absent unless the cell has its own. */
  phases?: StepUse[];
}

export type { AgentName, Price };

/** An agent with its settings: the core of an arm, a reviewer or a judge. */
export interface Seat extends Settings {
  agent: AgentName;
  emptyTurn?: 'fault' | 'ok';
}

/** Work done elsewhere. */
export interface Recording extends Account {
  commit?: string;
  patch?: InputFile;
  transcript?: InputFile & { workspace?: string };
}

export interface Arm extends Seat, Recording {
  /** Shown in reports; changes no behaviour. */
  label?: string;
  /** Workspace path -> its content, or null to remove it. */
  files?: Record<string, InputFile | null>;
  cells?: Record<string, Recording>;
}

/** A `run` step is resolved to `uses: run` with the command in `with.run`. Names are unique in a list. */
export interface StepUse {
  name: string;
  /** A built-in step, or `./` and a key of `Spec.inputs`. */
  uses: string;
  /** With the defaults of the step's own schema filled in. */
  with: Record<string, Json>;
}

export interface Scoring {
  total: number;
  /** A longer gap between two commits is not active time. */
  idle: number;
  /** Category -> id -> criterion. */
  categories: Record<string, Record<string, Criterion>>;
  /** Globs whose changes judges do not see. */
  hide: string[];
  judges: { scorer: Seat | null; adjudicator: Seat | null; slice: number };
}

export interface Decide {
  baseline: string;
  goal: 'better' | 'no-worse';
  /** A fraction. Null for `better`. */
  margin: number | null;
  saves: 'cost' | 'tokens' | 'seconds' | null;
  stop: 'early' | 'never';
  seed: number;
}

export interface Spec {
  version: 1;
  name: string;
  question: string | null;
  isolation: Isolation;
  env: Record<string, string>;
  /** Keyed by the path under `$TRIAL_INPUTS`. A file inside a pinned folder has no key of its own. */
  inputs: Record<string, { sha256: string; expose: boolean }>;
  cells: Cell[];
  arms: Record<string, Arm>;
  vary: string[] | null;
  repeats: number;
  /** `backoff`: the wait before the first retry of a fault; it doubles. */
  limits: { time: number; attempts: number; backoff: number } & ResourceLimits;
  budget: { cost: number | null; tokens: number | null };
  services: Record<string, Service>;
  gates: StepUse[];
  phases: StepUse[];
  /** Steps of the `grade` stage, run after the checks. */
  graders: StepUse[];
  /** Absent unless the study has it. */
  metrics?: Record<string, Metric>;
  scoring: Scoring | null;
  /** Name -> a table's path in the work, or under `$TRIAL_OUT/`. */
  collect: Record<string, string>;
  /** Corrections that were known before the run. */
  amendments: Statement[];
  /** Absent unless the study has it, so that other studies keep their digests. */
  report?: { template: { file: string } };
  decide?: Decide;
}

/** A valid study, read from disk. */
export interface Study {
  /** Absolute path of the YAML file. */
  file: string;
  spec: Spec;
  /** Of the spec's meaning. It does not depend on where the study or the repository lies. */
  digest: string;
  /** The `--set` arguments, as given. */
  overrides: string[];
  /** Likely mistakes that do not make it invalid. */
  warnings?: Problem[];
  /** Key of `spec.inputs` -> its absolute path. */
  sources: Record<string, string>;
  /** The YAML as it was read: the study's, then that of each file it extends. */
  texts?: string[];
  /** Where a key was written, for messages. Falls back to the nearest parent that was. */
  locate(path: (string | number)[]): { file: string; line: number; column: number };
}
