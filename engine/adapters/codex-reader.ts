import { parseJson } from '../base/json.js';
import { orNull } from '../base/refusal.js';
import type { Happening, Reader, ReaderContext, Reading } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, dateOf, type Fields, record, records, text, textOf } from './fields.js';
import type { Item } from './treatment.js';
import { type Call, LEAD, remainder, SUBAGENT, tokensIn, type Usage } from './usage.js';

type Tool = Happening & { type: 'tool' };

/** Stdout quotes a command's words and the rollout lists them. Without quotes the two are alike. */
const unquoted = (command: string): string => command.replace(/['"\\]/g, '');

const folderOf = (cwd: string | undefined): string | undefined =>
  (cwd?.startsWith('file://') ? orNull(() => decodeURIComponent(cwd.slice('file://'.length))) : null) ?? cwd;

/** The command in a list of words such as `bash -lc COMMAND`. */
const scriptOf = (words: unknown[]): string =>
  words.length === 3 && /^-l?c$/.test(String(words[1])) ? String(words[2]) : words.join(' ');

const patchOf = (paths: string[], item: Fields): Tool => ({
  type: 'tool',
  tool: 'apply_patch',
  command: `apply_patch ${paths.sort().join(' ')}`,
  paths,
  output: text(item.stdout) ?? null,
  failed: item.status === 'failed',
});

const shellOf = (command: string, item: Fields): Tool => ({
  type: 'tool',
  tool: 'shell',
  command,
  cwd: folderOf(text(item.cwd)),
  output: item.status === 'in_progress' ? null : (text(item.aggregated_output) ?? null),
  failed: item.status === 'failed',
});

function serverCallOf(item: Fields): Tool {
  const tool = `mcp__${text(item.server)}__${text(item.tool)}`;
  const output = textOf(record(item.result).content) || (text(record(item.error).message) ?? null);
  return {
    type: 'tool',
    tool,
    command: `${tool} ${JSON.stringify(item.arguments)}`,
    output,
    failed: item.status === 'failed',
  };
}

/** Notes each tool call once: from the rollout, which says more, or else from stdout, which the agent cannot edit. */
class CodexTools {
  readonly #printed = new Map<string, Tool>();
  readonly #noted: string[] = [];
  readonly #calls = new Map<string, { name: string; input: string; noted: number }>();

  constructor(private readonly context: ReaderContext) {}

  /** An item on stdout. */
  printed(item: Fields, done: boolean): void {
    const id = text(item.id) ?? '';
    const paths = records(item.changes).flatMap(({ path }) => text(path) ?? []);
    if (item.type === 'command_execution') this.#printed.set(id, shellOf(text(item.command) ?? '', item));
    else if (item.type === 'file_change') this.#printed.set(id, patchOf(paths, item));
    else if (item.type === 'mcp_tool_call') this.#printed.set(id, serverCallOf(item));
    else if (!/_tool_call$/.test(text(item.type) ?? '')) return;
    this.context.progress.toolStarted(id);
    if (done) this.context.progress.idle(id);
  }

  /** A line of a rollout. */
  recorded(type: string | undefined, payload: Fields): void {
    const id = text(payload.call_id) ?? '';
    if (type === 'item_completed') this.#completed(record(payload.item));
    else if (type === 'function_call' || type === 'custom_tool_call') {
      const input = text(payload.input) ?? text(payload.arguments) ?? '';
      this.#calls.set(id, { name: text(payload.name) ?? 'tool', input, noted: this.#noted.length });
      this.context.progress.toolStarted(id);
    } else if (type === 'function_call_output' || type === 'custom_tool_call_output') {
      this.#answered(id, textOf(payload.output));
      this.context.progress.idle(id);
    }
  }

  /** Notes what was cut off, and what only stdout has. */
  finish(): void {
    for (const tool of this.#printed.values()) {
      const index = this.#noted.indexOf(unquoted(tool.command));
      if (index < 0) this.context.note(tool);
      else this.#noted[index] = '';
    }
    this.#printed.clear();
    for (const id of [...this.#calls.keys()]) this.#answered(id, null);
  }

  #completed(item: Fields): void {
    if (item.type === 'CommandExecution' && Array.isArray(item.command)) {
      const words = item.command.map(String);
      this.#note(shellOf(scriptOf(words), item), words.join(' '));
    } else if (item.type === 'McpToolCall') this.#note(serverCallOf(item));
    else if (item.type === 'FileChange') this.#note(patchOf(Object.keys(record(item.changes)), item));
  }

  /** `printedAs` is the call's command on stdout, by which `finish` knows that it is noted already. */
  #note(call: Tool, printedAs = call.command): void {
    this.#noted.push(unquoted(printedAs));
    this.context.note(call);
  }

  /** A call that came to no command and no patch is noted as the model wrote it. */
  #answered(id: string, output: string | null): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (call?.noted !== this.#noted.length) return;
    // Older versions record a command only as such a call.
    const { command, workdir } = record(/^shell(_command)?$/.test(call.name) && parseJson(call.input));
    const script = Array.isArray(command) ? scriptOf(command) : text(command);
    if (script !== undefined)
      this.context.note({ type: 'tool', tool: 'shell', command: script, cwd: text(workdir), output });
    else this.context.note({ type: 'tool', tool: call.name, command: `${call.name} ${call.input}`, output });
  }
}

/** codex keeps a twentieth of the window in reserve, and reports the rest. */
const USABLE_WINDOW = 0.95;

/** Its input count includes both cache buckets. */
function usageIn(value: unknown): Usage | null {
  const usage = record(value);
  const input = amount(usage.input_tokens);
  // It counts zero where the server reported nothing, and no request is without input.
  if (!input) return null;
  const cacheRead = amount(usage.cached_input_tokens) ?? 0;
  const cacheWrite = amount(usage.cache_write_input_tokens) ?? 0;
  const output = amount(usage.output_tokens);
  return { input: amount(input - cacheRead - cacheWrite), cacheRead, cacheWrite, output, cost: null };
}

/** "try again at 4:03 PM" or "at Jan 2nd, 2027 4:03 PM", in this machine's time and rounded down to the minute. */
function resetIn(message: string): string | undefined {
  const [, day, time] = /try again at (\w{3} \d+\w\w, \d{4} )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const at = Date.parse(`${day?.replace(/\w\w,/, ',') ?? new Date().toDateString()} ${time}`);
  return time === undefined || Number.isNaN(at) ? undefined : new Date(at + 60_000).toISOString();
}

function errorIn(value: unknown): Ending {
  const message = text(record(value).message) ?? 'codex named no cause.';
  return providerError(message, null, resetIn(message));
}

/** Reads `codex exec --json`. */
export class CodexReader implements Reader {
  readonly #readRollouts: () => void;
  readonly #tools: CodexTools;
  readonly #calls: Call[] = [];
  /** In a saved log, the thread whose rollout is being read, and the last total that an older codex wrote there. */
  #savedThread: string | undefined;
  #savedTotal: unknown;
  /** What the rollout shows that the model was given at the start. */
  #state: Fields | undefined;
  #hasRecords = false;
  #delegated = false;
  #thread: string | undefined;
  #ending: Ending | null = null;
  #reply = '';
  #contextTokens: number | undefined;
  /** The whole conversation's, as stdout gives it. */
  #cumulative: Usage | null = null;

  constructor(private readonly context: ReaderContext) {
    this.#thread = text(context.conversation);
    this.#tools = new CodexTools(context);
    this.#readRollouts = context.follow('.codex/sessions', (line, file) => this.#recorded(line, file));
  }

  event(event: Fields): void {
    if (event.type === 'thread.started') this.#thread = text(event.thread_id);
    // What the rollout holds happened before this.
    this.poll();
    if (event.type === 'error') {
      this.context.note({ type: 'notice', text: text(event.message) ?? '' });
      this.context.progress.troubled(errorIn(event));
    } else if (event.type === 'turn.failed') this.#ending = errorIn(event.error);
    else if (event.type === 'turn.completed') {
      this.#ending = { status: 'ok' };
      this.#cumulative = usageIn(event.usage);
    } else if (event.item) this.#item(record(event.item), event.type === 'item.completed');
  }

  saved(line: Fields): void {
    if (line.payload === undefined) {
      this.event(line);
      // Stdout numbers its items anew in each turn.
      if (line.type === 'turn.completed') this.#tools.finish();
      return;
    }
    const payload = record(line.payload);
    const item = record(payload.item);
    if (line.type === 'session_meta') {
      this.#savedThread = text(payload.id);
      if (!payload.parent_thread_id && !record(payload.source).subagent) this.#thread = this.#savedThread;
      this.#ending = { status: 'ok' };
    }
    const own = this.#savedThread === this.#thread;
    this.#delegated ||= item.tool === 'spawn_agent' && item.status === 'completed';
    const words = text(payload.message) ?? textOf(item.content);
    this.#hasRecords ||= line.type === 'token_usage_record';
    if (own && (payload.type === 'user_message' || item.type === 'UserMessage')) {
      this.context.note({ type: 'prompt', kind: 'prompt', text: words });
    } else if (own && (payload.type === 'agent_message' || item.type === 'AgentMessage')) {
      this.context.note({ type: 'reply', text: words });
    } else if (payload.type === 'token_count' && !this.#hasRecords) {
      // Older versions have no other account of a request, and may repeat this one.
      const { last_token_usage: last, total_token_usage: total } = record(payload.info);
      const usage = record(total).total_tokens === this.#savedTotal ? null : usageIn(last);
      if (!usage) return;
      this.#savedTotal = record(total).total_tokens;
      const { model } = this.context.progress.models;
      this.#calls.push({ ...usage, model, role: own ? LEAD : SUBAGENT, at: dateOf(line.timestamp) });
    } else this.#recorded(line, this.#savedThread ?? '');
  }

  poll(): void {
    if (this.#thread !== undefined) this.#readRollouts();
  }

  loaded({ kind, name, text: wanted = '' }: Item): boolean | null {
    const { agents_md: instructions, host_skills: skills, tools, top_level_tools: direct } = this.#state ?? {};
    if (this.#state === undefined) return null;
    // It cuts instructions off at 32 KiB, and a part of a file is not that file.
    if (kind === 'instructions') return (text(record(instructions).text) ?? '').includes(wanted);
    if (kind === 'skill') return (text(record(skills).body) ?? '').includes(`\n- ${name}:`);
    const prefix = `mcp__${name.replaceAll('-', '_')}`;
    const offered = Object.keys({ ...record(tools), ...record(direct) });
    if (offered.some((tool) => tool === prefix || tool.startsWith(`${prefix}.`))) return true;
    return direct === undefined ? null : false;
  }

  finish(): Reading {
    this.#tools.finish();
    // The rollout can add to what stdout accounts for, as sub-agents do, but never take from it.
    const counted = [...this.context.earlier.flatMap(({ usage }) => usage ?? []), ...this.#calls];
    const rest = this.#cumulative && remainder(this.#cumulative, counted);
    if (rest && tokensIn(rest) > 0)
      this.#calls.push({ ...rest, model: this.context.progress.models.model, summed: true });
    const lacksSubagents = this.#delegated && !this.#calls.some(({ role }) => role === SUBAGENT);
    return {
      calls: this.#calls,
      whole: this.#ending?.status === 'ok' && this.#ending.detail === undefined && !lacksSubagents,
      ending: this.#ending,
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#thread,
    };
  }

  #item(item: Fields, done: boolean): void {
    this.#delegated ||= item.tool === 'spawn_agent' && item.status === 'completed';
    if (item.type === 'error') this.#warned(text(item.message) ?? '');
    else if (item.type === 'reasoning') this.context.progress.heard();
    else if (item.type !== 'agent_message') this.#tools.printed(item, done);
    else if (done) {
      this.context.progress.heard();
      this.#reply = text(item.text) ?? '';
      this.context.note({ type: 'reply', text: this.#reply });
    }
  }

  #warned(text: string): void {
    this.context.note({ type: 'notice', text });
    // It would go on, with every tool call failing.
    if (/^Code Mode is unavailable.*fail closed/.test(text) && !this.context.progress.acted) {
      this.context.progress.refuse(
        `codex has no tools without codex-code-mode-host beside it. Install it again. ${text}`,
      );
    }
  }

  /** A line of a thread's rollout file, whose name has the thread's id. */
  #recorded(line: Fields, file: string): void {
    const payload = record(line.payload);
    const type = text(payload.type) ?? text(line.type);
    // A forked thread starts with a copy of its parent's lines.
    if (!file.includes(text(payload.thread_id) ?? '')) return;
    const own = file.includes(this.#thread ?? '');
    if (type === 'task_started' && own) this.#checkWindow(amount(payload.model_context_window));
    else if (type === 'turn_context' && own) this.#checkContext(payload);
    else if (type === 'world_state' && own && payload.full) this.#state ??= record(payload.state);
    else if (type === 'reasoning') this.context.progress.heard();
    else if (type === 'token_usage_record') {
      const usage = usageIn(payload.usage);
      const call = { model: text(payload.model), role: own ? LEAD : SUBAGENT, at: dateOf(line.timestamp) };
      if (usage) this.#calls.push({ ...usage, ...call });
      if (!usage || !own) return;
      this.context.progress.answeredBy(text(payload.model));
      this.#contextTokens = tokensIn(usage);
    } else this.#tools.recorded(type, payload);
  }

  #checkContext({ model, effort }: Fields): void {
    this.context.progress.answeredBy(text(model));
    const pinned = this.context.seat.effort;
    if (pinned === undefined || typeof effort !== 'string' || effort === pinned || this.context.progress.acted) return;
    this.context.progress.refuse(`codex uses the effort ${effort}, and the study pins ${pinned}.`);
  }

  #checkWindow(usable: number | null): void {
    const pinned = this.context.seat.contextWindow;
    // Once it has acted, the agent could have written the line.
    if (this.context.progress.acted || pinned === undefined || usable === null) return;
    if (usable >= Math.floor(pinned * USABLE_WINDOW) - 1) return;
    const most = Math.round(usable / USABLE_WINDOW);
    this.context.progress.refuse(
      `codex gives this model a contextWindow of ${most} at most, and the study pins ${pinned}.`,
    );
  }
}
