import { parseJson } from '../base/json.js';
import type { Ask, Reader, ReaderContext, Reading } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, dateOf, type Fields, record, records, text } from './fields.js';
import { ToolCalls } from './tool-calls.js';
import type { Item } from './treatment.js';
import { type Call, LEAD, SUBAGENT, tokensIn, type Usage } from './usage.js';

/** What the stand-in for a missing `rg` prints. */
export const NO_RG = 'opencode needs rg for this tool, and it is not on PATH.';

const STEP = 'step';

const partsSince = (time: number): string => `
  select part.id, part.data, part.session_id as session, part.time_created as at,
    json_extract(message.data, '$.providerID') || '/' || json_extract(message.data, '$.modelID') as model
  from part join message on message.id = part.message_id
  where part.time_created >= ${time} and json_extract(part.data, '$.type') in ('tool', 'step-finish')
  order by part.time_created`;

function usageOf(step: Fields): Usage {
  const { input, output, reasoning, cache } = record(step.tokens);
  const written = amount(output);
  return {
    input: amount(input),
    cacheRead: amount(record(cache).read),
    cacheWrite: amount(record(cache).write),
    output: written === null ? null : written + (amount(reasoning) ?? 0),
    // A model whose price it does not know costs 0.
    cost: amount(step.cost) || null,
  };
}

/** Reads `opencode run --format json`, and its log on stderr. */
export class OpencodeReader implements Reader {
  readonly #began = Date.now();
  readonly #tools: ToolCalls;
  readonly #calls: Call[] = [];
  readonly #seen = new Set<unknown>();
  #session: string | undefined;
  #error: Ending | null = null;
  #reply = '';
  #contextTokens: number | undefined;
  #delegated = false;
  #unmetered = false;
  readonly #unavailable = new Set<string>();

  constructor(private readonly context: ReaderContext) {
    this.#tools = new ToolCalls(context);
  }

  event(event: Fields): void {
    this.#session ??= text(event.sessionID);
    const part = record(event.part);
    if (event.type === 'error') this.#failed(record(event.error));
    else if (event.type === 'step_start') this.context.progress.busy(STEP);
    else if (event.type === 'text' && !part.synthetic) {
      this.#reply = text(part.text) ?? '';
      this.context.note({ type: 'reply', text: this.#reply });
    } else if (event.type === 'step_finish') {
      // It recovers from some errors, such as a full context.
      this.#error = null;
      this.#contextTokens = tokensIn(usageOf(part)) || undefined;
      this.context.progress.heard();
      this.context.progress.idle(STEP);
    }
    const model = this.context.progress.models.model ?? this.context.seat.model;
    this.#take(part, { model, role: LEAD, at: dateOf(event.timestamp) });
  }

  /** `opencode export` writes a session as one object. */
  saved(line: Fields): void {
    if (line.messages === undefined) this.event(line);
    for (const { info, parts } of records(line.messages)) {
      const { role, providerID, modelID, time } = record(info);
      const at = dateOf(record(time).created);
      for (const part of records(parts)) {
        const words = part.type === 'text' && !part.synthetic ? text(part.text) : undefined;
        if (words === undefined)
          this.#take(part, {
            model: `${providerID}/${modelID}`,
            role: record(line.info).parentID ? SUBAGENT : LEAD,
            at,
          });
        else if (role === 'user') this.context.note({ type: 'prompt', kind: 'prompt', text: words, at });
        else this.context.note({ type: 'reply', text: words, at });
      }
    }
  }

  loaded({ kind, name }: Item): boolean | null {
    return kind === 'mcp' && this.#unavailable.has(name) ? false : null;
  }

  diagnostic(line: string): void {
    const server = /message="server unavailable" key=(\S+)/.exec(line)?.[1];
    if (server) this.#unavailable.add(server);
    // Stdout calls this an error of its own server.
    const unknown = / error="ProviderModelNotFoundError: ([^"]*)/.exec(line)?.[1];
    if (unknown && !this.context.progress.acted) this.context.progress.refuse(unknown);
    const [, message, provider, model] =
      /message=(stream|"stream error") providerID=(\S+) modelID=(\S+)/.exec(line) ?? [];
    if (message === undefined) return;
    this.context.progress.started();
    const own = / mode=primary\b/.test(line);
    // A new request begins, or one has failed: either way nothing is running.
    if (own) this.context.progress.idle(STEP);
    if (message !== 'stream') {
      const cause = / error\.error="?(.*?)"?$/.exec(line)?.[1] ?? 'A request failed.';
      this.context.note({ type: 'notice', text: cause });
      this.context.progress.troubled(providerError(cause));
    } else if (own && !/ agent=compaction\b/.test(line)) this.context.progress.answeredBy(`${provider}/${model}`);
  }

  async finish(exitCode: number | null, ask: Ask): Promise<Reading> {
    // Stdout has nothing of sub-agents, nor of a command that was cut off.
    if (this.#delegated || (exitCode === null && this.context.progress.atWork)) {
      const rows = parseJson(await ask(['db', '--format', 'json', partsSince(this.#began)]));
      this.#unmetered ||= !Array.isArray(rows);
      for (const { id, data, model, session, at } of records(rows)) {
        const call = { model: text(model), role: session === this.#session ? LEAD : SUBAGENT, at: dateOf(at) };
        this.#take({ ...record(parseJson(text(data) ?? '')), id }, call);
      }
    }
    this.#tools.finish();
    const ending = exitCode === null ? null : (this.#error ?? this.#endingOf(exitCode));
    return {
      calls: this.#calls,
      whole: ending !== null && !this.#unmetered,
      ending,
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#session,
    };
  }

  /** It has no closing event, and exits with 1 after an error that it recovered from. */
  #endingOf(exitCode: number): Ending | null {
    const finished = exitCode === 0 || (exitCode === 1 && this.#reply !== '' && !this.context.progress.atWork);
    return finished && this.context.progress.trouble === null ? { status: 'ok' } : null;
  }

  #failed(error: Fields): void {
    const { message, statusCode } = record(error.data);
    const detail = text(message) ?? text(error.name) ?? 'opencode named no cause.';
    this.#error = providerError(detail, amount(statusCode));
    this.context.progress.idle(STEP);
  }

  #take(part: Fields, call: Pick<Call, 'model' | 'role' | 'at'>): void {
    if (this.#seen.has(part.id)) return;
    this.#seen.add(part.id);
    if (part.type === 'step-finish') {
      if (tokensIn(usageOf(part)) > 0) this.#calls.push({ ...usageOf(part), ...call });
      else this.#unmetered = true;
    } else if (part.type === 'tool') {
      const { status, input, output, error, metadata, time } = record(part.state);
      this.#delegated ||= part.tool === 'task';
      this.#tools.start(part.id, part.tool, input, dateOf(record(time).end));
      if (status === 'error' && text(error)?.includes(NO_RG)) this.context.progress.refuse(`${NO_RG} Install ripgrep.`);
      const failed = status === 'error' || Boolean(record(metadata).exit);
      if (status === 'completed' || failed) this.#tools.end(part.id, text(output) ?? text(error) ?? null, failed);
    }
  }
}
