import type { Reader, ReaderContext, Reading } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, type Fields, record, records, text, textOf, timeOf } from './fields.js';
import { ToolCalls } from './tool-calls.js';
import { Tally, tokensIn, type Usage } from './usage.js';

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

/** Reads `claude --print --output-format stream-json`. */
export class ClaudeReader implements Reader {
  readonly #tools: ToolCalls;
  readonly #tally = new Tally();
  /** Requests that no `result` has accounted for yet, by message id. */
  readonly #unbilled = new Map<unknown, { model: string | undefined; usage: Fields }>();
  #latest: Fields = {};
  #session: string | undefined;
  #ending: Ending | null = null;
  #reply = '';
  #resetsAt: string | undefined;

  constructor(private readonly context: ReaderContext) {
    this.#tools = new ToolCalls(context);
  }

  event(event: Fields): void {
    if (event.type === 'system') this.#system(event);
    else if (event.type === 'stream_event') this.#streamed(record(event.event), !event.parent_tool_use_id);
    else if (event.type === 'assistant') this.#said(record(event.message), !event.parent_tool_use_id);
    else if (event.type === 'result') this.#result(event);
    else if (event.type === 'rate_limit_event') {
      const { status, resetsAt } = record(event.rate_limit_info);
      this.#resetsAt = status === 'rejected' ? timeOf(resetsAt) : undefined;
    } else if (event.type === 'user') {
      for (const block of records(record(event.message).content)) {
        this.#tools.end(block.tool_use_id, textOf(block.content), block.is_error === true);
      }
    }
  }

  finish(): Reading {
    this.#tools.finish();
    for (const { model, usage } of this.#unbilled.values()) this.#tally.add(model, usageOfMessage(usage));
    return {
      ...this.#tally.total(this.#ending !== null && this.#unbilled.size === 0),
      ending: this.#ending,
      reply: this.#reply,
      contextTokens: tokensIn(usageOfMessage(this.#latest)) || undefined,
      conversation: this.#session,
    };
  }

  #system(event: Fields): void {
    if (event.subtype === 'init') this.#session = text(event.session_id);
    else if (event.subtype === 'compact_boundary') {
      this.context.progress.heard();
      this.context.note({ type: 'notice', text: 'The context was compacted.' });
    } else if (event.subtype === 'api_retry') {
      const status = amount(event.error_status);
      const message = `A request failed (${status ?? 'no status'}, ${text(event.error) ?? 'no cause'}).`;
      this.context.note({ type: 'notice', text: message });
      this.context.progress.troubled(providerError(message, status, this.#resetsAt));
    }
  }

  #streamed(event: Fields, own: boolean): void {
    if (event.type === 'message_start') this.#begun(record(event.message), own);
    else if (event.type === 'content_block_delta') this.context.progress.heard();
    else if (event.type === 'message_delta' && own) {
      for (const [key, value] of Object.entries(record(event.usage))) this.#latest[key] = value ?? this.#latest[key];
    }
  }

  #begun(message: Fields, own: boolean): void {
    if (this.#unbilled.has(message.id)) return;
    const request = { model: text(message.model), usage: record(message.usage) };
    this.#unbilled.set(message.id, request);
    if (!own) return;
    // Work that was left in the background can start the model again after a `result`.
    this.#ending = null;
    this.context.progress.answeredBy(request.model);
    this.#latest = request.usage;
  }

  #said(message: Fields, own: boolean): void {
    // The CLI puts its own errors in the assistant's mouth.
    if (message.model === '<synthetic>') return;
    this.context.progress.heard();
    this.#begun(message, own);
    for (const block of records(message.content)) {
      if (block.type === 'tool_use') this.#tools.start(block.id, block.name, block.input);
      else if (block.type === 'text' && own) {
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
    if (models === undefined) return;
    this.#unbilled.clear();
    for (const [model, fields] of Object.entries(record(models))) {
      const usage = usageOfModel(record(fields));
      if (tokensIn(usage) > 0) this.#tally.add(model, usage);
    }
  }

  /** `subtype` says "success" for a failed request too. */
  #endingOf(result: Fields): Ending {
    if (result.is_error !== true) return { status: 'ok' };
    const errors = Array.isArray(result.errors) ? result.errors.join(' ') : '';
    const detail = text(result.result) || errors || `claude ended with ${text(result.subtype)}.`;
    // Limits that the arm's own `args` set, and an answer that the model declined to give.
    if (/^error_max_/.test(text(result.subtype) ?? '') || result.stop_reason === 'refusal') {
      return { status: 'fail', reason: 'crashed', detail };
    }
    return providerError(detail, amount(result.api_error_status), this.#resetsAt);
  }
}
