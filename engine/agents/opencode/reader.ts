import { parseJson } from '../../base/json.js';
import type { StepResult, Usage } from '../../receipts/data.js';
import type { TurnRequest } from '../adapter.js';
import type { Ask, Reader, Reading } from '../cli/description.js';
import { providerError } from '../cli/errors.js';
import { amount, record, records, text } from '../cli/fields.js';
import type { Progress } from '../cli/progress.js';
import { Tally, tokensIn } from '../cli/tally.js';
import { ToolCalls } from '../cli/tool-calls.js';

type Fields = Record<string, unknown>;

const STEP = 'step';

const partsSince = (time: number): string => `
  select part.id, part.data,
    json_extract(message.data, '$.providerID') || '/' || json_extract(message.data, '$.modelID') as model
  from part join message on message.id = part.message_id
  where part.time_created >= ${time} and json_extract(part.data, '$.type') in ('tool', 'step-finish')
  order by part.time_created`;

function usageOf(step: Fields): Usage {
  const { input, output, reasoning, cache } = record(step.tokens);
  return {
    input: amount(input),
    cacheRead: amount(record(cache).read),
    cacheWrite: amount(record(cache).write),
    output: (amount(output) ?? 0) + (amount(reasoning) ?? 0),
    // A model whose price it does not know costs 0.
    cost: amount(step.cost) || null,
  };
}

/** Reads `opencode run --format json`, and its log on stderr. */
export class OpencodeReader implements Reader {
  readonly #began = Date.now();
  readonly #tools: ToolCalls;
  readonly #tally = new Tally();
  readonly #seen = new Set<unknown>();
  #session: string | undefined;
  #error: StepResult | null = null;
  #reply = '';
  #contextTokens: number | undefined;
  #delegated = false;
  #unmetered = false;

  constructor(
    private readonly request: TurnRequest,
    private readonly progress: Progress,
  ) {
    this.#tools = new ToolCalls(request.note, progress);
  }

  event(event: Fields): void {
    this.#session ??= text(event.sessionID);
    const part = record(event.part);
    if (event.type === 'error') this.#failed(record(event.error));
    else if (event.type === 'step_start') this.progress.busy(STEP);
    else if (event.type === 'text' && !part.synthetic) {
      this.#reply = text(part.text) ?? '';
      this.request.note({ type: 'reply', text: this.#reply });
    } else if (event.type === 'step_finish') {
      // It recovers from some errors, such as a full context.
      this.#error = null;
      this.#contextTokens = tokensIn(usageOf(part)) || undefined;
      this.progress.heard();
      this.progress.idle(STEP);
    }
    this.#take(part, this.progress.models.model ?? this.request.seat.model);
  }

  diagnostic(line: string): void {
    const [, message, provider, model] =
      /message=(stream|"stream error") providerID=(\S+) modelID=(\S+)/.exec(line) ?? [];
    if (message === undefined) return;
    this.progress.started();
    const own = / mode=primary\b/.test(line);
    // A new request begins, or one has failed: either way nothing is running.
    if (own) this.progress.idle(STEP);
    if (message !== 'stream') {
      const cause = / error\.error="?(.*?)"?$/.exec(line)?.[1] ?? 'A request failed.';
      this.request.note({ type: 'notice', text: cause });
      this.progress.troubled(providerError(cause));
    } else if (own && !/ agent=compaction\b/.test(line)) this.progress.answeredBy(`${provider}/${model}`);
  }

  async finish(exitCode: number | null, ask: Ask): Promise<Reading> {
    // Stdout has nothing of sub-agents, nor of a command that was cut off.
    if (this.#delegated || (exitCode === null && this.progress.atWork)) {
      const rows = parseJson(await ask(['db', '--format', 'json', partsSince(this.#began)]));
      this.#unmetered ||= !Array.isArray(rows);
      for (const row of records(rows))
        this.#take({ ...record(parseJson(text(row.data) ?? '')), id: row.id }, text(row.model));
    }
    this.#tools.finish();
    const ending = exitCode === null ? null : (this.#error ?? this.#endingOf(exitCode));
    return {
      ...this.#tally.total(ending !== null && !this.#unmetered),
      ending,
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#session,
    };
  }

  /** It has no closing event, and exits with 1 after an error that it recovered from. */
  #endingOf(exitCode: number): StepResult | null {
    const finished = exitCode === 0 || (exitCode === 1 && this.#reply !== '' && !this.progress.atWork);
    return finished && this.progress.trouble === null ? { status: 'ok' } : null;
  }

  #failed(error: Fields): void {
    const { message, statusCode } = record(error.data);
    const detail = text(message) ?? text(error.name) ?? 'opencode named no cause.';
    this.#error = providerError(detail, amount(statusCode));
    this.progress.idle(STEP);
  }

  #take(part: Fields, model: string | undefined): void {
    if (this.#seen.has(part.id)) return;
    this.#seen.add(part.id);
    if (part.type === 'step-finish') {
      if (tokensIn(usageOf(part)) > 0) this.#tally.add(model, usageOf(part));
      else this.#unmetered = true;
    } else if (part.type === 'tool') {
      const { status, input, output, error, metadata } = record(part.state);
      this.#delegated ||= part.tool === 'task';
      this.#tools.start(part.id, part.tool, input);
      const failed = status === 'error' || Boolean(record(metadata).exit);
      if (status === 'completed' || failed) this.#tools.end(part.id, text(output) ?? text(error) ?? null, failed);
    }
  }
}
