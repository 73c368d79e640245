import type { Reader, ReaderContext, Reading } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, dateOf, type Fields, record, records, text, textOf, timeOf } from './fields.js';
import { ToolCalls } from './tool-calls.js';
import type { Item } from './treatment.js';
import { addUsage, type Call, fitToTotal, LEAD, SUBAGENT, tokensIn, type Usage } from './usage.js';

const usageOfMessage = (usage: Fields): Usage => ({
  input: amount(usage.input_tokens),
  cacheRead: amount(usage.cache_read_input_tokens) ?? 0,
  cacheWrite: amount(usage.cache_creation_input_tokens) ?? 0,
  output: amount(usage.output_tokens),
  cost: null,
});

const usageOfModel = (usage: Fields): Usage => ({
  input: amount(usage.inputTokens),
  cacheRead: amount(usage.cacheReadInputTokens),
  cacheWrite: amount(usage.cacheCreationInputTokens),
  output: amount(usage.outputTokens),
  // It puts a price even on a model that it does not know.
  cost: usage.costBasis === 'unknown' ? null : amount(usage.costUSD),
});

/** claude gives a cost for each model only. It is shared among the calls by the ratios of Anthropic's prices. */
function shareCost(calls: Call[], cost: number | null): Call[] {
  const weightOf = ({ input, cacheRead, cacheWrite, output }: Usage) =>
    (input ?? 0) + 0.1 * (cacheRead ?? 0) + 1.25 * (cacheWrite ?? 0) + 5 * (output ?? 0);
  const weight = calls.reduce((sum, call) => sum + weightOf(call), 0);
  return calls.map((call) => ({ ...call, cost: cost === null ? null : (cost * weightOf(call)) / weight }));
}

const timeIn = (line: Fields) => dateOf(line.timestamp ?? line.written_at);
const isOwn = (line: Fields): boolean => !line.parent_tool_use_id && line.isSidechain !== true;

/** Reads `claude --print --output-format stream-json`. */
export class ClaudeReader implements Reader {
  readonly #tools: ToolCalls;
  readonly #readSessions: () => void;
  /** What the session's record and stdout say of each request, by message id. */
  readonly #records = new Map<unknown, Fields>();
  readonly #requests = new Map<unknown, Pick<Call, 'model' | 'role' | 'at'> & { usage: Fields }>();
  /** What the CLI has billed for each model, and how many of the requests that covers. */
  readonly #totals = new Map<string, Usage[]>();
  #billed: number | null = null;
  /** The calls of the tools that an agent cannot work without. */
  readonly #essential = new Set<unknown>();
  #delegated = false;
  /** A saved session is being read. Unlike stdout, it has each request's final count. */
  #isSession = false;
  #latest: Fields = {};
  #init: Fields | undefined;
  /** What the session's record shows that the model was given before its first answer. */
  readonly #attached: Fields[] = [];
  #answered = false;
  #session: string | undefined;
  #ending: Ending | null = null;
  #reply = '';
  #resetsAt: string | undefined;

  constructor(private readonly context: ReaderContext) {
    this.#tools = new ToolCalls(context);
    this.#readSessions = context.follow('.claude/projects', (line) => this.#recorded(line));
  }

  event(event: Fields): void {
    if (event.type === 'system') this.#system(event);
    else if (event.type === 'stream_event') this.#streamed(event);
    else if (event.type === 'assistant') this.#said(event);
    else if (event.type === 'result') this.#result(event);
    else if (event.type === 'rate_limit_event') {
      const { status, resetsAt } = record(event.rate_limit_info);
      this.#resetsAt = status === 'rejected' ? timeOf(resetsAt) : undefined;
    } else if (event.type === 'user') {
      for (const block of records(record(event.message).content)) {
        this.#tools.end(block.tool_use_id, textOf(block.content), block.is_error === true);
      }
      for (const outcome of records(event.tool_result_meta)) this.#checkDenial(outcome);
    }
  }

  saved(line: Fields): void {
    this.event(line);
    this.#recorded(line);
    const { content } = record(line.message);
    if (line.type === 'cost-state') {
      this.#totals.clear();
      this.#bill(record(line.modelUsage), line.hasUnknownModelCost === true);
    } else if (line.type === 'user' && isOwn(line) && !line.isMeta && textOf(content) !== '') {
      this.context.note({ type: 'prompt', kind: 'prompt', text: textOf(content) });
    }
    this.#isSession ||= line.sessionId !== undefined;
  }

  poll(): void {
    this.#readSessions();
  }

  loaded({ kind, name, text: wanted = '' }: Item): boolean | null {
    const attached = (type: string) => this.#attached.filter((attachment) => attachment.type === type);
    const tools = [this.#init?.tools, ...attached('deferred_tools_delta').map(({ addedNames }) => addedNames)].flat();
    if (kind === 'mcp') {
      if (tools.some((tool) => text(tool)?.startsWith(`mcp__${name}__`))) return true;
      const pending = records(this.#init?.mcp_servers).some(
        (server) => server.name === name && server.status === 'pending',
      );
      return this.#init && !pending ? false : null;
    }
    if (kind === 'skill') {
      const known = this.#init ? [this.#init.skills].flat().includes(name) : null;
      if (!known || this.context.prompt.startsWith(`/${name}`)) return known;
      return this.#answered ? attached('skill_listing').some(({ names }) => [names].flat().includes(name)) : null;
    }
    // A version that records nothing of what it attaches has not said.
    if (!this.#answered || attached('environment').length === 0) return null;
    const path = `${this.#init?.cwd}/${name}`;
    const files = attached('instructions').flatMap((attachment) => records(attachment.files));
    return files.some((file) => file.path === path || text(file.content)?.includes(wanted));
  }

  finish(): Reading {
    this.#tools.finish();
    return {
      calls: this.#calls(),
      whole: this.#isSession
        ? this.#billed !== null || !this.#delegated
        : this.#ending !== null && (this.#billed ?? 0) === this.#requests.size,
      ending: this.#ending,
      reply: this.#reply,
      contextTokens: tokensIn(usageOfMessage(this.#latest)) || undefined,
      conversation: this.#session,
    };
  }

  #system(event: Fields): void {
    if (event.subtype === 'init') {
      this.#init ??= event;
      this.#session = text(event.session_id);
    } else if (event.subtype === 'compact_boundary') {
      this.context.progress.heard();
      this.context.note({ type: 'notice', text: 'The context was compacted.' });
    } else if (event.subtype === 'api_retry') {
      const status = amount(event.error_status);
      const message = `A request failed (${status ?? 'no status'}, ${text(event.error) ?? 'no cause'}).`;
      this.context.note({ type: 'notice', text: message });
      this.context.progress.troubled(providerError(message, status, this.#resetsAt));
    }
  }

  /** A rule that forbids a call is the repository's to set. A question that nobody could answer is the harness's fault. */
  #checkDenial({ id, non_execution_kind: kind, refused_by: by, permission_decision: decision }: Fields): void {
    const { sandboxed, seat, progress } = this.context;
    const unanswered = kind === 'user-rejected' || by === 'dont_ask' || by === 'auto_mode';
    const chosen = seat.args?.some((arg) => /^--(permission-|settings)/.test(arg));
    if (!sandboxed || chosen || !unanswered || record(decision).source !== 'config' || !this.#essential.has(id)) return;
    progress.refuse(
      "claude asked for permission to use a tool, and the repository's or the organisation's settings let nothing " +
        'answer. Remove .claude/settings.json for this arm with "files", or sign in with a key that has no such policy.',
    );
  }

  #streamed(line: Fields): void {
    const event = record(line.event);
    if (event.type === 'message_start') this.#begun(record(event.message), line);
    else if (event.type === 'content_block_delta') this.context.progress.heard();
    else if (event.type === 'message_delta' && isOwn(line)) {
      for (const [key, value] of Object.entries(record(event.usage))) this.#latest[key] = value ?? this.#latest[key];
    }
  }

  #begun(message: Fields, line: Fields): void {
    if (this.#requests.has(message.id)) return;
    const role = isOwn(line) ? LEAD : SUBAGENT;
    const request = { model: text(message.model), role, at: timeIn(line), usage: record(message.usage) };
    this.#requests.set(message.id, request);
    if (!isOwn(line)) return;
    // Work that was left in the background can start the model again after a `result`.
    this.#ending = null;
    this.context.progress.answeredBy(request.model);
    this.#latest = request.usage;
  }

  #said(line: Fields): void {
    const message = record(line.message);
    // The CLI puts its own errors in the assistant's mouth.
    if (message.model === '<synthetic>') return;
    this.context.progress.heard();
    this.#begun(message, line);
    for (const block of records(message.content)) {
      this.#delegated ||= /^(Agent|Task|Workflow)$/.test(text(block.name) ?? '');
      if (/^(Bash|Edit|Write|Read)$/.test(text(block.name) ?? '')) this.#essential.add(block.id);
      if (block.type === 'tool_use') this.#tools.start(block.id, block.name, block.input);
      else if (block.type === 'text' && isOwn(line)) {
        this.#reply = text(block.text) ?? '';
        this.context.note({ type: 'reply', text: this.#reply });
      }
    }
  }

  #result(result: Fields): void {
    this.#ending = this.#endingOf(result);
    // `modelUsage` covers the whole conversation, and `usage` leaves out sub-agents.
    const first = this.context.conversation === undefined && !result.result_index;
    const models = result.model_usage_since_last_result ?? (first ? result.modelUsage : undefined);
    if (models !== undefined) this.#bill(record(models));
  }

  /** A line of a session's record. Stdout lacks a sub-agent's last request, and the output count of its others. */
  #recorded(line: Fields): void {
    const message = record(line.message);
    if (line.type === 'attachment' && isOwn(line) && !this.#answered) this.#attached.push(record(line.attachment));
    this.#answered ||= line.type === 'assistant' && isOwn(line);
    if (line.type !== 'assistant' || line.sessionId === undefined || message.model === '<synthetic>') return;
    this.#records.set(message.id, { ...line, message: { model: message.model, usage: message.usage } });
  }

  #bill(models: Fields, unpriced = false): void {
    this.#billed = this.#requests.size;
    for (const [model, fields] of Object.entries(models)) {
      const usage = { ...usageOfModel(record(fields)), ...(unpriced ? { cost: null } : {}) };
      if (tokensIn(usage) > 0) this.#totals.set(model, [...(this.#totals.get(model) ?? []), usage]);
    }
  }

  /** The calls, fitted to the totals as far as those go. The agent can write to the records, but not to the totals. */
  #calls(): Call[] {
    const printed = [...this.#requests].map(([id, { usage, ...request }]): Call => {
      const line = this.#records.get(id);
      const recorded = line && (request.role === SUBAGENT || this.#isSession) && record(line.message).usage;
      const model = text(line?.requestedModel) ?? request.model;
      return { ...usageOfMessage(record(recorded || usage)), ...request, model };
    });
    const unprinted = [...this.#records].flatMap(([id, line]): Call | [] => {
      const { model, usage } = record(line.message);
      if (this.#requests.has(id) || isOwn(line)) return [];
      const call = { model: text(line.requestedModel) ?? text(model), role: SUBAGENT, at: timeIn(line) };
      return { ...usageOfMessage(record(usage)), ...call };
    });
    if (this.#billed === null) return [...printed, ...unprinted];
    // A session's total covers its sub-agents, whose files come after it.
    const late = new Set(printed.slice(this.#billed).filter(({ role }) => role === LEAD || !this.#isSession));
    const billed = [...printed.filter((call) => !late.has(call)), ...unprinted];
    const fitted = [...this.#totals].flatMap(([model, parts]) => {
      const total = { ...(addUsage(parts).usage as Usage), model };
      const calls = billed.filter((call) => this.#totals.size === 1 || call.model === model);
      return shareCost(fitToTotal(calls, total, this.#delegated ? SUBAGENT : LEAD), total.cost);
    });
    return [...fitted, ...late];
  }

  /** `subtype` says "success" for a failed request too. */
  #endingOf(result: Fields): Ending {
    if (result.is_error !== true) return { status: 'ok' };
    const errors = Array.isArray(result.errors) ? result.errors.join(' ') : '';
    const detail = text(result.result) || errors || `claude ended with ${text(result.subtype)}.`;
    if (result.stop_reason === 'refusal') return providerError('refusal');
    // Limits that the arm's own `args` set.
    if (/^error_max_/.test(text(result.subtype) ?? '')) {
      return { status: 'fail', reason: 'crashed', detail };
    }
    return providerError(detail, amount(result.api_error_status), this.#resetsAt);
  }
}
