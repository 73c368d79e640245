import { basename } from 'node:path';
import type { StepResult, Usage } from '../../receipts/data.js';
import type { TurnRequest } from '../adapter.js';
import type { Reader, Reading } from '../cli/description.js';
import { providerError } from '../cli/errors.js';
import { amount, record, records, text } from '../cli/fields.js';
import type { Progress } from '../cli/progress.js';
import { Records } from '../cli/records.js';
import { Tally, tokensIn } from '../cli/tally.js';
import { ToolCalls } from '../cli/tool-calls.js';

type Fields = Record<string, unknown>;

/** Its input count includes the cache, and its output count leaves out thinking, which only the total has. */
function usageOf(total: unknown, input: unknown, cached: unknown): Usage | null {
  const [all, read, cacheRead] = [amount(total), amount(input), amount(cached) ?? 0];
  if (!all || read === null) return null;
  return { input: amount(read - cacheRead), cacheRead, cacheWrite: 0, output: amount(all - read), cost: null };
}

/** Reads `gemini --output-format stream-json`. */
export class GeminiReader implements Reader {
  readonly #tools: ToolCalls;
  readonly #chats: Records;
  /** By id, since a chat's record repeats a message each time that it grows. */
  readonly #requests = new Map<unknown, { model: string | undefined; usage: Usage }>();
  readonly #delegated = new Map<unknown, Fields>();
  #result: Fields | null = null;
  #error: string | undefined;
  #session: string | undefined;
  #words = '';
  #reply = '';
  #contextTokens: number | undefined;

  constructor(
    private readonly request: TurnRequest,
    private readonly progress: Progress,
  ) {
    this.#tools = new ToolCalls(request.note, progress);
    this.#chats = new Records(request.session.host.home, '.gemini/tmp', (line, file) => this.#recorded(line, file));
  }

  event(event: Fields): void {
    if (event.type === 'init') this.#session = text(event.session_id);
    else if (event.type === 'result') this.#result = event;
    else if (event.type === 'message' && event.role === 'assistant') {
      this.progress.heard();
      this.#words += text(event.content) ?? '';
    } else if (event.type === 'tool_use') {
      this.#endWords();
      this.#tools.start(event.tool_id, event.tool_name, event.parameters);
    } else if (event.type === 'tool_result') {
      this.poll();
      // A command that fails is a "success" too, and a file that was read has no output here.
      const failed = event.status === 'error' || undefined;
      this.#tools.end(event.tool_id, text(event.output) || text(record(event.error).message) || null, failed);
    } else if (event.type === 'error') {
      this.#error = text(event.message);
      this.request.note({ type: 'notice', text: this.#error ?? '' });
    }
  }

  diagnostic(line: string): void {
    if (/^Attempt \d+ failed/.test(line)) this.progress.troubled(providerError(line));
  }

  poll(): void {
    this.#chats.read();
  }

  finish(exitCode: number | null): Reading {
    this.#endWords();
    for (const [id, call] of this.#delegated) {
      this.#tools.start(id, call.name, call.args);
      if (call.result) this.#tools.end(id, text(call.resultDisplay) || null, call.status === 'error' || undefined);
    }
    this.#tools.finish();
    const tally = new Tally();
    const models = Object.entries(record(record(this.#result?.stats).models));
    for (const [model, fields] of models) {
      const usage = usageOf(record(fields).total_tokens, record(fields).input_tokens, record(fields).cached);
      if (usage) tally.add(model, usage);
    }
    if (models.length === 0) for (const { model, usage } of this.#requests.values()) tally.add(model, usage);
    return {
      ...tally.total(models.length > 0),
      ending: this.#result && this.#endingOf(this.#result, exitCode),
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#session,
    };
  }

  #endWords(): void {
    if (this.#words === '') return;
    [this.#reply, this.#words] = [this.#words, ''];
    this.request.note({ type: 'reply', text: this.#reply });
  }

  #recorded(line: Fields, file: string): void {
    if (line.type !== 'gemini') return;
    const own = basename(file).startsWith('session-');
    if (!own) for (const call of records(line.toolCalls)) this.#delegated.set(call.id, call);
    const { total, input, cached } = record(line.tokens);
    const usage = usageOf(total, input, cached);
    if (!usage) return;
    this.#requests.set(line.id, { model: text(line.model), usage });
    if (!own) return;
    this.progress.answeredBy(text(line.model));
    this.#contextTokens = tokensIn(usage);
  }

  #endingOf(result: Fields, exitCode: number | null): StepResult {
    if (result.status === 'success') return { status: 'ok' };
    const error = record(result.error);
    const detail = text(error.message) ?? this.#error ?? 'gemini named no cause.';
    // The other CLIs end such a turn normally, and whether it was empty is decided alike for all.
    if (!result.error && /empty response/i.test(detail)) return { status: 'ok' };
    if (/^Fatal(TurnLimited|ToolExecution)/.test(text(error.type) ?? '')) {
      return { status: 'fail', reason: 'crashed', detail };
    }
    // It exits with the HTTP status, modulo 256.
    return providerError(detail, exitCode !== null && exitCode >= 400 - 256 ? exitCode + 256 : null);
  }
}
