import type { Json } from '../base/json.js';
import type { Problem } from '../base/refusal.js';
import type { Cloud } from './clouds.js';
import type { Ending } from './endings.js';
import type { Fields } from './fields.js';
import type { Progress } from './progress.js';
import type { Item, Shadow } from './treatment.js';
import type { Call, Usage } from './usage.js';

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** What a study can say about an agent. */
export interface Settings {
  run?: string;
  model?: string;
  effort?: string;
  contextWindow?: number;
  baseUrl?: string;
  cloud?: Cloud;
  /** It has either `env` or `file`. `file` is an absolute path or starts with `~/`, and is never pinned or stored. */
  auth?: { env?: string; file?: string; renew?: boolean };
  args?: string[];
  price?: Price;
  env?: Record<string, string>;
  /** Only an arm has these two. Each `file` is a folder among the study's inputs. */
  skills?: { file: string }[];
  mcp?: Record<string, { run: string } | { url: string }>;
}

/** What an agent did, in the same words for every agent. `at` defaults to when the engine saw it. */
export type Happening = { at?: string } & (
  | { type: 'prompt'; kind: string; text: string }
  | { type: 'reply'; text: string }
  /** `command` is a shell command, or else the tool's name and input. `output` is null if the agent does not show it. */
  | {
      type: 'tool';
      tool: string;
      command: string;
      output: string | null;
      paths?: string[];
      cwd?: string;
      failed?: boolean;
    }
  | ({ type: 'usage' } & Call)
  | { type: 'fault'; reason: string; text?: string }
  /** The proxy refused a connection. `routine`: the CLI calls that host by itself, whatever the model does. */
  | { type: 'refusal'; host: string; routine?: true }
  | { type: 'notice'; text: string }
);

/** What a sign-in file amounts to. */
export interface SignIn {
  /** What a trial gets. It holds no refresh token, so no trial can spend the one that the user has. */
  copy: string;
  /** When the copy stops working, in milliseconds. */
  expiresAt: number | null;
}

/** A key with the host's name for it, or a trial's copy of a sign-in file. */
export type Credential = { key: string; variable: string; file?: undefined } | { file: string; key?: undefined };

/** The text of a file of the workspace, or null if it has none at that path. */
export type ReadFile = (path: string) => string | null;

export type McpServer = { name: string } & ({ command: string; args: string[] } | { url: string });

/** What an adapter is told in order to start its CLI for one turn. */
export interface Start {
  seat: Settings;
  /** The folders as the CLI sees them, and whether the engine's sandbox is around it. */
  session: { sandboxed: boolean; seen: { workspace: string; home: string; own: string } };
  prompt: string;
  /** Null for a `baseUrl` that needs none, and for a cloud whose SDK finds its own variables. */
  credential: Credential | null;
  /** The names of the arm's skills. */
  skills: string[];
  servers: McpServer[];
  /** The names of the session's variables, which an MCP server should get too. */
  variables: string[];
  workspace: ReadFile;
  /** What the previous turn left for continuing. */
  conversation: Json | undefined;
}

export interface Invocation {
  /** With the seat's own `args` in their place. */
  args: string[];
  /** The prompt itself, unless this is given. */
  stdin?: string;
  /** These win over the study's and the arm's variables. */
  env: Record<string, string>;
  /** Path in the private home -> content, or null to remove it. Written again before each turn. A script is executable. */
  files: Record<string, string | null>;
}

/** What a reader is given. It has no other way to reach the outside. */
export interface ReaderContext extends Pick<Start, 'seat' | 'conversation' | 'prompt'> {
  sandboxed: boolean;
  /** The usage of the conversation's earlier turns. */
  earlier: { usage: Usage | null }[];
  progress: Progress;
  note(happening: Happening): void;
  /** Follows the JSON lines that the CLI keeps in a folder of its home. The result passes on those that are new. */
  follow(folder: string, onLine: (line: Fields, file: string) => void): () => void;
}

export interface Reading {
  /** What the CLI said of how the turn ended, or null if it did not say. */
  ending: Ending | null;
  reply: string;
  calls: Call[];
  /** The CLI lived to account for every call. */
  whole: boolean;
  contextTokens?: number;
  conversation?: Json;
  /** Where the agent names it as it runs. */
  version?: string;
}

/** Runs the CLI in the session with other arguments, off the agent's clock, and gives its stdout. */
export type Ask = (args: string[], stdin?: string) => Promise<string>;

/** Reads one turn. It notes tool calls and replies in the transcript, and tells `Progress` who is being waited for. */
export interface Reader {
  /** A JSON line of stdout. */
  event(event: Fields): void;
  /** A line of a log that a user saved: the CLI's stdout, or its own record of a conversation. */
  saved?(line: Fields): void;
  /** A line of stderr. */
  diagnostic?(line: string): void;
  /** Called several times a second, and once after the CLI has ended. */
  poll?(): void;
  /** Whether the CLI gave an item of the treatment to the model. Null if it has not said. */
  loaded?(item: Item): boolean | null;
  /** `exitCode` is null if the engine ended the CLI. */
  finish(exitCode: number | null, ask: Ask): Reading | Promise<Reading>;
}

export interface Misfit {
  key: keyof Settings;
  cause: string;
  remedy: string;
}

/** All that differs between one agent CLI and another. An adapter starts no process and reads no file by itself. */
export interface Adapter {
  program: string;
  /** Its npm package, for remedies. */
  package: string;
  /** The settings that it can pin, beyond those that every CLI takes. */
  pins: ('effort' | 'contextWindow')[];
  /** For validation: settings that it would pass over, or could not start with. */
  misfits?(seat: Settings): Misfit[];
  /** The provider's hosts. A `baseUrl` takes their place. */
  hosts(seat: Settings): string[];
  /** The clouds that it can use in the provider's place. */
  clouds: Cloud['provider'][];
  /** Variables that would send it elsewhere than to its provider, if the user ran it. */
  redirects: string[];
  /** Hosts that it calls by itself and can do without. */
  routine: string[];
  /** Where the key is looked for without `auth`. The first that is set is used. */
  keyVariables(seat: Settings): string[];
  signInFile: {
    /** Where a user finds it. */
    usually: string;
    /** Null if this is not such a file. */
    read(content: Fields, seat: Settings): SignIn | null;
    /** How to make the CLI renew a copy of the file, at `path` in `home`. Only where that leaves the original valid. */
    renewal?(content: Fields, home: string): Invocation & { path: string };
  };
  /** Arguments that turn its own sandbox off. Null if it has none, so that it runs only in the engine's. */
  bypasses: RegExp | null;
  /** The instruction files that it reads from the top of the workspace. One that ends in a slash is a folder of them. */
  instructions: string[];
  skills: {
    /** Where they go in its home. */
    folder: string;
    /** If its output does not say: asks before the first turn whether it offers the SKILL.md at a path. */
    offered?(ask: Ask): Promise<((path: string) => boolean) | null>;
  };
  /** The files of a repository that would keep an item from the model. */
  shadows(item: Item): Shadow[];
  /** What else it needs to see, given the real path of a program that was not installed by npm. */
  companions?(program: string): string[];
  /** Files of the workspace that it changes by itself -> what each should hold afterwards, so that no diff shows that. */
  ownEdits?: Record<string, (before: string | null, after: string) => string | null>;
  /** Beyond the program and its credential. */
  prerequisites?(seat: Settings, machine: { sandboxed: boolean; has(program: string): boolean }): Problem[];
  /** Programs that some of its tools run -> how to install each. */
  helpers?: Record<string, string>;
  /** Before the first turn: a sentence on a setting that the CLI would not apply. It makes no paid call. */
  unapplied?(seat: Settings, ask: Ask): Promise<string | null>;
  invoke(start: Start): Invocation;
  /** Whether a line of a saved log shows that this CLI wrote it. */
  wrote(line: Fields): boolean;
  reader(context: ReaderContext): Reader;
}
