import { mapAt } from '../base/json.js';
import type { Misfit, Reader, ReaderContext, Reading, Settings } from './adapter.js';
import { type Ending, providerError } from './endings.js';
import { amount, type Fields, record, records, text, textOf } from './fields.js';
import { ToolCalls } from './tool-calls.js';
import { type Call, remainder, tokensIn, type Usage } from './usage.js';

/* What an agent says in the Agent Client Protocol. `agents/acp.ts` holds the other side of the conversation. */

export function acpMisfits({ run, auth }: Settings): Misfit[] {
  if (run === undefined) {
    return [
      { key: 'run', cause: 'needs the command that starts it', remedy: 'Add one, such as "run: copilot --acp".' },
    ];
  }
  const remedy = 'Name the variable that it reads its key from, in "auth: { env: NAME }".';
  return auth?.file ? [{ key: 'auth', cause: 'has no sign-in file that is known', remedy }] : [];
}

/** Where a study says that an agent's model is: at `baseUrl` or, if it has a `run`, in a variable such as `X_BASE_URL`. */
export function addressesOf({ run, baseUrl, env = {} }: Settings): string[] {
  const named = Object.entries(env).flatMap(([name, value]) => (/_(URL|BASE|HOST|ENDPOINT)$/.test(name) ? value : []));
  return [baseUrl ?? '', ...(run ? named : [])].filter((url) => /^https?:/.test(url) && URL.canParse(url));
}

const STOP_REASONS: Record<string, Ending> = {
  end_turn: { status: 'ok' },
  refusal: providerError('refusal'),
  max_tokens: providerError('max_tokens'),
  max_turn_requests: { status: 'fail', reason: 'crashed', detail: 'The agent reached its own limit of requests.' },
};

/** Agents differ in whether their input count includes the cache, and their output count the reasoning. The total tells. */
function usageIn(usage: Fields): Usage | null {
  const [total, input, output] = [amount(usage.totalTokens), amount(usage.inputTokens), amount(usage.outputTokens)];
  if (!total || input === null || output === null) return null;
  const [cacheRead, cacheWrite] = [amount(usage.cachedReadTokens) ?? 0, amount(usage.cachedWriteTokens) ?? 0];
  const cached = cacheRead + cacheWrite;
  const uncached = total >= input + cached + output ? input : amount(input - cached);
  return {
    input: uncached,
    cacheRead,
    cacheWrite,
    output: uncached === null ? output : amount(total - uncached - cached),
    cost: null,
  };
}

interface Habits {
  /** What its usage covers. The protocol says the whole session, but each turn here is a process of its own. */
  usageCovers?: 'process' | 'last request';
  /** Its total leaves out the reasoning. */
  reasoningApart?: true;
  /** It puts a provider's errors and its retries among the model's words. */
  errorsAsWords?: true;
}

/** Where the agents that were tried depart from the protocol, by the name that each gives itself. */
const HABITS = new Map<unknown, Habits>([
  ['Copilot', { usageCovers: 'process', errorsAsWords: true }],
  ['gemini-cli', { usageCovers: 'process', reasoningApart: true }],
  ['OpenCode', { usageCovers: 'last request' }],
]);

/** A turn's own share of what the agent reported, given what it reported after the turn before. */
export function shareOf(
  now: Usage,
  before: Usage | undefined,
  { usageCovers }: Habits,
): { usage: Usage; whole: boolean } {
  const cost = now.cost !== null && now.cost >= (before?.cost ?? 0) ? now.cost - (before?.cost ?? 0) : now.cost;
  const hasRestarted = !before || tokensIn(remainder(before, [now])) > 0;
  if (usageCovers || hasRestarted) return { usage: { ...now, cost }, whole: usageCovers !== 'last request' };
  // Counts that only grew may be the session's or this turn's. The first reading gives the least that was used.
  return { usage: { ...remainder(now, [before]), cost }, whole: false };
}

/** Reads the agent's messages as they are, since agents add fields that the protocol does not have yet. */
export class AcpReader implements Reader {
  /** Set by the other side. Until the prompt is sent, updates only replay earlier turns. */
  prompted = false;
  session: string | undefined;
  ending: Ending | null = null;
  /** Called for each message. */
  onMessage: (message: Fields) => void = () => {};
  readonly #tools: ToolCalls;
  readonly #calls = new Map<unknown, Fields>();
  #agent: Fields = {};
  #result: Fields = {};
  #cost: number | null = null;
  #contextTokens: number | undefined;
  #error: Ending | null = null;
  #words = '';
  #reply = '';

  constructor(private readonly context: ReaderContext) {
    this.#tools = new ToolCalls(context);
  }

  event(message: Fields): void {
    const result = record(message.result);
    if (result.agentInfo) this.#agent = record(result.agentInfo);
    if (this.prompted && result.stopReason !== undefined) this.#result = result;
    if (this.prompted && message.method === 'session/update') this.#update(mapAt(message, 'params', 'update'));
    this.onMessage(message);
  }

  finish(): Reading {
    this.#endWords();
    for (const id of this.#calls.keys()) this.#endCall(id);
    this.#tools.finish();
    const stop = text(this.#result.stopReason);
    const reported = this.#reported();
    const before = record(this.context.conversation).reported as Usage | undefined;
    const share = reported && shareOf(reported, before, this.#habits);
    const stopped =
      stop === undefined ? null : (STOP_REASONS[stop] ?? providerError(`The agent stopped with ${stop}.`));
    const calls: Call[] = share ? [{ ...share.usage, model: this.context.progress.models.model, summed: true }] : [];
    return {
      ending: this.ending ?? (stopped && (this.#error ?? stopped)),
      reply: this.#reply,
      calls,
      whole: stopped !== null && share?.whole === true,
      contextTokens: this.#contextTokens,
      version: [this.#agent.name, this.#agent.version].flatMap((part) => text(part) ?? []).join(' ') || undefined,
      conversation: this.session === undefined ? undefined : { session: this.session, reported: reported ?? before },
    };
  }

  get #habits(): Habits {
    return HABITS.get(this.#agent.name) ?? {};
  }

  #reported(): Usage | null {
    const fields = record(this.#result.usage);
    const usage = usageIn(fields);
    const cost = this.#cost;
    if (!usage) return cost === null ? null : { input: null, cacheRead: null, cacheWrite: null, output: null, cost };
    const reasoning = this.#habits.reasoningApart ? (amount(fields.thoughtTokens) ?? 0) : 0;
    return { ...usage, output: usage.output === null ? null : usage.output + reasoning, cost };
  }

  #said(words: string): void {
    const { progress, note } = this.context;
    const [, level] = (this.#habits.errorsAsWords && /^(Error|Info|Warning): /.exec(words)) || [];
    this.#error = level === 'Error' ? providerError(words) : null;
    if (level === undefined) {
      progress.heard();
      this.#words += words;
      return;
    }
    note({ type: 'notice', text: words });
    if (/Retrying/.test(words)) progress.troubled(providerError(words));
  }

  #update(update: Fields): void {
    const kind = update.sessionUpdate;
    if (kind === 'agent_thought_chunk') this.context.progress.heard();
    else if (kind === 'agent_message_chunk') this.#said(textOf([update.content]));
    else if (kind === 'tool_call' || kind === 'tool_call_update') this.#called(update);
    else if (kind === 'usage_update') {
      const cost = record(update.cost);
      this.#contextTokens = amount(update.used) ?? undefined;
      // An agent that does not know a model's price says 0.
      this.#cost = (cost.currency === 'USD' && amount(cost.amount)) || null;
    }
  }

  /** An update holds only what has changed of a call. */
  #called(update: Fields): void {
    const id = update.toolCallId;
    const known = this.#calls.get(id);
    if (!known && update.sessionUpdate === 'tool_call_update' && update.title === undefined) return;
    if (!known) {
      this.#endWords();
      this.#error = null;
      this.context.progress.toolStarted(String(id));
    }
    const changes = Object.entries(update).filter(([, value]) => value !== null);
    this.#calls.set(id, { firstTitle: update.title, ...known, ...Object.fromEntries(changes) });
    if (update.status === 'completed' || update.status === 'failed') this.#endCall(id);
  }

  #endCall(id: unknown): void {
    const { kind, name, title, firstTitle, status, rawInput, rawOutput, content, locations } =
      this.#calls.get(id) ?? {};
    this.#calls.delete(id);
    const input = record(rawInput);
    const words = Array.isArray(input.command) ? input.command.join(' ') : text(input.command);
    if (kind === 'execute') this.#tools.start(id, 'bash', { ...input, command: words ?? title });
    else this.#tools.start(id, name ?? firstTitle, { path: records(locations)[0]?.path, ...input });
    if (status !== 'completed' && status !== 'failed') return;
    const shown = textOf(records(content).map((block) => block.content));
    const raw = rawOutput === undefined ? null : (text(rawOutput) ?? JSON.stringify(rawOutput));
    this.#tools.end(id, shown || raw, status === 'failed' || undefined);
  }

  #endWords(): void {
    if (this.#words === '') return;
    [this.#reply, this.#words] = [this.#words, ''];
    this.context.note({ type: 'reply', text: this.#reply });
  }
}
