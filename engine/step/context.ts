import type { Json } from '../base/json.js';
import type { Verdict } from '../checks/expectation.js';
import type { TestSource } from '../checks/test-sources.js';
import type { CheckReport, Expectation } from '../checks/types.js';
import type { CheckSummary, StepResult, Turn } from '../receipts/data.js';
import type { HttpReply } from '../sandbox/launcher.js';
import type { Background, Command, ExecOptions, ExecResult } from '../sandbox/session.js';
import type { InputFile, Seat, StepUse } from '../spec/types.js';
import type { ChangedFile, Files } from '../syntax/change.js';

/** A change to a cell's start tree, as two patches. */
export interface Change {
  full: Buffer;
  /** Without protected paths. */
  source: Buffer;
}

export type StepExecOptions = Pick<ExecOptions, 'args' | 'env' | 'stdin' | 'timeout'>;

/** Runs commands in a tree, sandboxed if the run is. Output comes back redacted. */
export interface StepSession {
  exec(command: Command, options?: StepExecOptions): Promise<ExecResult>;
  /** A background command. It ends with the step, or with the attempt if the study has services. */
  spawn(command: Command, options?: StepExecOptions): Promise<Background>;
  /** `bearer` names a variable of the session, such as `TRIAL_TOKEN`. */
  get(url: string, options?: { bearer?: string; timeout?: number }): Promise<HttpReply>;
  /** Reads a file under `$TRIAL_STATE`. Throws what the system does, so ENOENT can be told from EACCES. */
  readState(path: string): Promise<string>;
}

export interface StepChecks {
  /** Runs a check on a pristine base plus `change`, or on base alone for null. */
  run(name: string, change: Change | null): Promise<CheckReport>;
  /** The same, several times. Gates share these runs, so asking twice costs nothing. */
  repeat(name: string, change: Change | null, runs: number): Promise<CheckReport[]>;
}

export interface Verified {
  report: CheckReport;
  summary: CheckSummary;
}

export interface PhaseChecks extends StepChecks {
  /** Runs a check and judges it. If it cannot run, a control decides whether it is `broken` or the work is red. */
  verify(name: string, change: Change): Promise<Verified>;
}

export interface CellFacts {
  id: string;
  prompt: string;
  tags: Record<string, string>;
  expect: string[] | null;
  mustRun?: string[];
  /** The names of its checks. */
  checks: string[];
}

interface SharedContext {
  cell: CellFacts;
  session: StepSession;
  checks: StepChecks;
  /** What this step recorded before a hold or a restart. */
  history: Json[];
  /** Aborts when the run is stopped, and in a phase also at the deadline. */
  signal: AbortSignal;
  /** Inline text, or the text of a frozen input. */
  text(source: string | InputFile): string;
  /** Keeps a file as evidence, redacted, and returns its path in the root. */
  save(name: string, content: string | Uint8Array): string;
  /** Writes a receipt now. */
  record(event: Json): void;
  /** Runs when the step ends, however it does. The last one deferred runs first. */
  defer(cleanUp: () => unknown): void;
}

/** Edits that are laid over a change and the hidden tests for one run of the acceptance check. */
export interface Variant {
  /** New contents by path. Null deletes a file. */
  files: Files;
  /** The seconds for the whole run, after which its report has the obstacle `timeout`. */
  timeout?: number;
}

export interface CellChecks extends StepChecks {
  runVariant(change: Change | null, variant: Variant): Promise<CheckReport>;
  /** Judges a report of the acceptance check as a trial's would be judged. */
  judge(report: CheckReport): Promise<Verdict>;
}

/**
 * Results that a gate keeps on this machine. They are found again only for the same gate, trees, tests and commands.
 * The prompt and the gate's options are no part of that, so a key must hold whatever its result takes from them.
 */
export interface GateCache {
  get(key: Json): Promise<Json | undefined>;
  set(key: Json, value: Json): Promise<void>;
}

/** A gate's session is a fresh copy of base, after setup. */
export interface CellContext extends SharedContext {
  cell: CellFacts & { oracle: Change | null };
  checks: CellChecks;
  cache: GateCache;
  /** The paths of all files at base. */
  listBase(): Promise<string[]>;
  /** The text files that a change's source diff touches, before and after it. */
  readChange(change: Change): Promise<ChangedFile[]>;
  /** The text of the hidden tests and fixtures, by path. */
  readTests(): Record<string, string>;
  /** The text of files at base. Absent paths are left out. */
  readBase(paths: string[]): Promise<Record<string, string>>;
  /** The test files of base, with the hidden tests laid over them. */
  testSources(): Promise<TestSource[]>;
}

export interface TrialFacts {
  arm: string;
  repeat: number;
  attempt: number;
}

export interface StepAgent {
  /** Sends a prompt in the arm's one conversation. Unless `ending.status` is `ok`, return `ending`. */
  turn(prompt: string, options?: { kind?: string }): Promise<Turn>;
  /** This step's turns so far, those before a hold or a restart included. */
  readonly turns: Turn[];
  /** The turns of the whole attempt so far. */
  readonly turnCount: number;
  /** The attempt's first turn, in whichever phase, or null before it. */
  readonly firstTurn: Turn | null;
}

/** What an agent that was consulted said, or why nothing usable came. */
export type Advice<T> = { value: T } | { problem: StepResult };

export interface Question<T> {
  /** Names the seat in receipts and evidence. */
  name: string;
  seat: Seat;
  prompt: string;
  /** Reads the reply. If it throws, its message goes back to the agent, which tries again. */
  read(reply: string): T;
}

export interface StepClock {
  /** Seconds charged to the attempt, and seconds left of its limit. */
  readonly elapsed: number;
  readonly remaining: number;
  /** Stops the clock. Call the result once to start it again, with whether the time between is charged after all. */
  suspend(): (charge: boolean) => void;
}

/** A phase's session is the attempt's own. Its checks never hold hidden tests. */
export interface TrialContext extends SharedContext {
  trial: TrialFacts;
  /** What this phase uses, and the phases before it. */
  phase: { uses: string; earlier: StepUse[] };
  agent: StepAgent;
  clock: StepClock;
  /** The work so far. */
  change(): Promise<Change>;
  checks: PhaseChecks;
  /** Asks another agent, in a copy of the work that is thrown away. Its time and usage are not the arm's. */
  consult<T>(question: Question<T>): Promise<Advice<T>>;
}

/** A grader's session is a pristine base plus the full diff. */
export interface GradeContext extends SharedContext {
  trial: TrialFacts;
  change: Change;
  expectation: Expectation | null;
  /** The reports of the cell's checks on this change. */
  reports: Record<string, CheckReport>;
}

export interface Contexts {
  cell: CellContext;
  trial: TrialContext;
  grade: GradeContext;
}
