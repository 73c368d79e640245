import type { Happening } from '../adapters/adapter.js';
import type { Json } from '../base/json.js';
import type { Redactor } from '../base/redactor.js';
import { formatProblem, type Problem } from '../base/refusal.js';
import type { StepResult, Turn, Usage } from '../receipts/data.js';
import type { Session } from '../sandbox/session.js';
import type { Network, Seat } from '../spec/types.js';
import type { Clock } from './clock.js';
import type { EventFile } from './event-file.js';
import type { Treatment } from './treatment.js';

export interface TurnRequest {
  seat: Seat;
  session: Session;
  treatment: Treatment;
  prompt: string;
  /** From 1. */
  turn: number;
  /** The conversation's earlier turns. */
  earlier: Turn[];
  /** What the last of them left for continuing. */
  conversation: Json | undefined;
  clock: Clock;
  /** Aborts at the deadline, and when the run is stopped. */
  signal: AbortSignal;
  /** Host files for the raw streams. */
  log: { stdout: string; stderr: string };
  redactor: Redactor;
  note(happening: Happening): void;
  /** Takes over the turn's file of events, if processes that the agent started may go on writing to it. */
  keepReading?(events: EventFile): void;
}

export const EMPTY_TURN: StepResult = {
  status: 'fault',
  reason: 'empty-turn',
  detail: 'The turn ended with no reply and no tool call.',
};

/** What a driver learns of a turn. `reply` is whole. Cost from the arm's `price` is added afterwards. */
export type TurnReport = Pick<
  Turn,
  | 'reply'
  | 'partial'
  | 'byModel'
  | 'calls'
  | 'contextTokens'
  | 'model'
  | 'switchedFrom'
  | 'version'
  | 'conversation'
  | 'delivered'
> & {
  /** `cut-off`: the signal ended it while the agent itself was at work. */
  ending: StepResult | 'cut-off';
  usage: Usage | null;
};

export const notStarted = (reason: string, detail: string): TurnReport => ({
  ending: { status: 'fault', reason, detail },
  reply: '',
  usage: null,
  partial: false,
});

/** The report of a turn whose prerequisites no longer hold. */
export const prevented = (reason: string, problem: Problem): TurnReport =>
  notStarted(reason, formatProblem(problem).replace(/\n\s*/, ' '));

/** What a session must provide for an agent. */
export interface Needs {
  /** The default allowlist. */
  hosts: string[];
  mounts: string[];
  /** The program that `mounts` install, and where this machine has it. */
  program?: { name: string; file: string | null };
  /** Hosts that the CLI calls by itself and can do without. A refusal of one is logged, and is no reach. */
  routine?: string[];
}

/** Where the study's image has a program, or null. */
type FindInImage = (name: string) => string | null;

/** Runs the turns of one kind of agent: a CLI through its adapter, or a command. */
export interface Driver {
  needs(seat: Seat): Needs;
  /** The values of its credentials, as they are now. */
  secrets?(seat: Seat): string[];
  /** Makes no paid call and writes nothing. `seconds`: how long a sign-in must last. */
  prerequisites(
    seat: Seat,
    machine: { sandboxed: boolean; inImage?: FindInImage; seconds?: number; env?: Record<string, string> },
  ): Promise<Problem[]>;
  /** What would waste the run without stopping it. `network` is the study's own setting. */
  hindrances?(
    seat: Seat,
    machine: { network: Network | null; inImage?: FindInImage; env: Record<string, string> },
  ): Problem[];
  turn(request: TurnRequest): Promise<TurnReport>;
}
