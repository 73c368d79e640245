import type { StepResult, Usage } from '../../receipts/data.js';
import { addUsage } from '../../receipts/usage.js';
import type { TurnRequest } from '../adapter.js';
import type { Reader, Reading } from '../cli/description.js';
import { providerError } from '../cli/errors.js';
import { amount, record, text } from '../cli/fields.js';
import type { Progress } from '../cli/progress.js';
import { Records } from '../cli/records.js';
import { Tally, tokensIn } from '../cli/tally.js';
import { CodexTools } from './tools.js';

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

function minus(all: Usage, part: Usage | null): Usage {
  const rest = (key: keyof Usage) => (all[key] === null ? null : Math.max(0, all[key] - (part?.[key] ?? 0)));
  const [input, cacheRead, cacheWrite, output] = [rest('input'), rest('cacheRead'), rest('cacheWrite'), rest('output')];
  return { input, cacheRead, cacheWrite, output, cost: null };
}

/** "try again at 4:03 PM" or "at Jan 2nd, 2027 4:03 PM", in this machine's time and rounded down to the minute. */
export function resetIn(message: string, now = new Date()): string | undefined {
  const [, day, time] = /try again at (\w{3} \d+\w\w, \d{4} )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const at = Date.parse(`${day?.replace(/\w\w,/, ',') ?? now.toDateString()} ${time}`);
  return time === undefined || Number.isNaN(at) ? undefined : new Date(at + 60_000).toISOString();
}

function errorIn(value: unknown): StepResult {
  const message = text(record(value).message) ?? 'codex named no cause.';
  return providerError(message, null, resetIn(message));
}

/** Reads `codex exec --json`. */
export class CodexReader implements Reader {
  readonly #rollouts: Records;
  readonly #tools: CodexTools;
  readonly #tally = new Tally();
  #thread: string | undefined;
  #ending: StepResult | null = null;
  #reply = '';
  #contextTokens: number | undefined;
  /** The whole conversation's, as stdout gives it. */
  #cumulative: Usage | null = null;

  constructor(
    private readonly request: TurnRequest,
    private readonly progress: Progress,
  ) {
    this.#thread = text(request.conversation);
    this.#tools = new CodexTools(request.note, progress);
    this.#rollouts = new Records(request.session.host.home, '.codex/sessions', (line, file) =>
      this.#recorded(line, file),
    );
  }

  event(event: Record<string, unknown>): void {
    if (event.type === 'thread.started') this.#thread = text(event.thread_id);
    // What the rollout holds happened before this.
    this.poll();
    if (event.type === 'error') {
      this.request.note({ type: 'notice', text: text(event.message) ?? '' });
      this.progress.troubled(errorIn(event));
    } else if (event.type === 'turn.failed') this.#ending = errorIn(event.error);
    else if (event.type === 'turn.completed') {
      this.#ending = { status: 'ok' };
      this.#cumulative = usageIn(event.usage);
    } else if (event.item) this.#item(record(event.item), event.type === 'item.completed');
  }

  poll(): void {
    if (this.#thread !== undefined) this.#rollouts.read();
  }

  finish(): Reading {
    this.#tools.finish();
    // The rollout can add to what stdout accounts for, as sub-agents do, but never take from it.
    const counted = [...this.request.earlier.map(({ usage }) => usage), this.#tally.total(true).usage];
    const rest = this.#cumulative && minus(this.#cumulative, addUsage(counted.filter((part) => part !== null)).usage);
    if (rest && tokensIn(rest) > 0) this.#tally.add(this.progress.models.model, rest);
    return {
      ...this.#tally.total(this.#ending?.status === 'ok'),
      ending: this.#ending,
      reply: this.#reply,
      contextTokens: this.#contextTokens,
      conversation: this.#thread,
    };
  }

  #item(item: Record<string, unknown>, done: boolean): void {
    if (item.type === 'error') this.request.note({ type: 'notice', text: text(item.message) ?? '' });
    else if (item.type === 'reasoning') this.progress.heard();
    else if (item.type !== 'agent_message') this.#tools.printed(item, done);
    else if (done) {
      this.progress.heard();
      this.#reply = text(item.text) ?? '';
      this.request.note({ type: 'reply', text: this.#reply });
    }
  }

  /** A line of a thread's rollout file, whose name has the thread's id. */
  #recorded(line: Record<string, unknown>, file: string): void {
    const payload = record(line.payload);
    const type = text(payload.type) ?? text(line.type);
    // A forked thread starts with a copy of its parent's lines.
    if (!file.includes(text(payload.thread_id) ?? '')) return;
    const own = file.includes(this.#thread ?? '');
    if (type === 'task_started' && own) this.#checkWindow(amount(payload.model_context_window));
    else if (type === 'turn_context' && own) this.#checkContext(payload);
    else if (type === 'reasoning') this.progress.heard();
    else if (type === 'token_usage_record') {
      const usage = usageIn(payload.usage);
      if (usage) this.#tally.add(text(payload.model), usage);
      if (!usage || !own) return;
      this.progress.answeredBy(text(payload.model));
      this.#contextTokens = tokensIn(usage);
    } else this.#tools.recorded(type, payload);
  }

  #checkContext({ model, effort }: Record<string, unknown>): void {
    this.progress.answeredBy(text(model));
    const pinned = this.request.seat.effort;
    if (pinned === undefined || typeof effort !== 'string' || effort === pinned || this.progress.acted) return;
    this.progress.refuse(`codex uses the effort ${effort}, and the study pins ${pinned}.`);
  }

  #checkWindow(usable: number | null): void {
    const pinned = this.request.seat.contextWindow;
    // Once it has acted, the agent could have written the line.
    if (this.progress.acted || pinned === undefined || usable === null) return;
    if (usable >= Math.floor(pinned * USABLE_WINDOW) - 1) return;
    const most = Math.round(usable / USABLE_WINDOW);
    this.progress.refuse(`codex gives this model a contextWindow of ${most} at most, and the study pins ${pinned}.`);
  }
}
