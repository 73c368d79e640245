import type { Json } from '../../base/json.js';
import type { Problem } from '../../base/refusal.js';
import type { StepResult } from '../../receipts/data.js';
import type { Seat } from '../../spec/types.js';
import type { TurnReport, TurnRequest } from '../adapter.js';
import type { Progress } from './progress.js';

/** What a sign-in file amounts to. */
export interface SignIn {
  /** What a trial gets. It holds no refresh token, so no trial can spend the one that the user has. */
  copy: string;
  /** When the copy stops working, in milliseconds. */
  expiresAt: number | null;
}

/** `variable` is the host's name for the key. */
export type Credential = { key: string; variable: string } | { file: string };

export interface TurnSetting extends TurnRequest {
  /** Null for a `baseUrl` that needs none. */
  credential: Credential | null;
}

export interface Invocation {
  /** With the seat's own `args` in their place. The prompt goes to stdin. */
  args: string[];
  /** These win over the study's and the arm's variables. */
  env: Record<string, string>;
  /** Path in the private home -> content, or null to remove it. Written again before each turn. */
  files: Record<string, string | null>;
}

export type Reading = Omit<TurnReport, 'ending' | 'conversation' | 'model' | 'switchedFrom'> & {
  /** What the CLI said of how the turn ended, or null if it did not say. */
  ending: StepResult | null;
  conversation?: Json;
};

/** Runs the CLI in the session with other arguments, off the agent's clock, and gives its stdout. */
export type Ask = (args: string[], stdin?: string) => Promise<string>;

/** Reads one turn. It notes tool calls and replies in the transcript, and tells `Progress` who is being waited for. */
export interface Reader {
  /** A JSON line of stdout. */
  event(event: Record<string, unknown>): void;
  /** A line of stderr. */
  diagnostic?(line: string): void;
  /** Called several times a second, and once after the CLI has ended. */
  poll?(): void;
  /** `exitCode` is null if the engine ended the CLI. */
  finish(exitCode: number | null, ask: Ask): Reading | Promise<Reading>;
}

/** All that differs between one agent CLI and another. */
export interface Cli {
  program: string;
  /** Its npm package, for remedies. */
  package: string;
  /** The provider's hosts. A `baseUrl` takes their place. */
  hosts(seat: Seat): string[];
  /** Hosts that it calls by itself and can do without. */
  routine: string[];
  /** Where the key is looked for without `auth`. The first that is set is used. */
  keyVariables(seat: Seat): string[];
  signInFile: {
    /** Where a user finds it. */
    usually: string;
    /** Null if this is not such a file. */
    read(content: Record<string, unknown>, seat: Seat): SignIn | null;
  };
  /** Arguments that turn its own sandbox off. Null if it has none, so that it runs only in the engine's. */
  bypasses: RegExp | null;
  /** Beyond the program and its credential. */
  prerequisites?(seat: Seat, machine: { sandboxed: boolean }): Problem[];
  /** Before the first turn: a sentence on a setting that the CLI would not apply. It makes no paid call. */
  unapplied?(seat: Seat, ask: Ask): Promise<string | null>;
  invoke(setting: TurnSetting): Invocation;
  reader(request: TurnRequest, progress: Progress): Reader;
}
