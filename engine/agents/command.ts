import { join } from 'node:path';
import type { Happening } from '../adapters/adapter.js';
import { amount, text } from '../adapters/fields.js';
import { addUsage } from '../adapters/usage.js';
import { readIfPresent } from '../base/files.js';
import { LIMITS } from '../base/limits.js';
import { randomName } from '../base/scratch.js';
import { lastWords } from '../base/words.js';
import type { StepResult, Usage } from '../receipts/data.js';
import type { ExecResult } from '../sandbox/session.js';
import type { Driver, TurnReport } from './driver.js';
import { JsonLines } from './json-lines.js';

const POLL_MS = 200;
const REPORTABLE_FAULTS = ['rate-limit', 'auth', 'provider', 'cannot-start'];

const time = (value: unknown): string | undefined =>
  typeof value === 'string' && !Number.isNaN(Date.parse(value)) ? new Date(value).toISOString() : undefined;

function usageIn(line: Record<string, unknown>): Usage {
  // The buckets are disjoint, so a line that gives its input and no cache bucket has put it all in `input`.
  const cached = (value: unknown) => (value === undefined && amount(line.input) !== null ? 0 : amount(value));
  return {
    input: amount(line.input),
    cacheRead: cached(line.cacheRead),
    cacheWrite: cached(line.cacheWrite),
    output: amount(line.output),
    cost: amount(line.cost),
  };
}

/** Follows `$TRIAL_EVENTS` while the agent runs, so that each event gets its own time. */
class EventFile {
  readonly usages: Usage[] = [];
  fault: StepResult | null = null;
  readonly lines = new JsonLines((line) => this.#take(line));
  #offset = 0;

  constructor(
    private readonly file: string,
    private readonly note: (happening: Happening) => void,
  ) {}

  read(): void {
    while (this.#offset < LIMITS.outBytes) {
      const data = readIfPresent(this.file, 1 << 20, this.#offset)?.data;
      if (!data?.length) return;
      this.#offset += data.length;
      this.lines.push(data);
    }
  }

  #take(line: Record<string, unknown>): void {
    const at = time(line.at);
    if (line.type === 'usage') {
      this.usages.push(usageIn(line));
      this.note({ type: 'usage', at, ...usageIn(line) });
    } else if (line.type === 'tool' && typeof line.command === 'string') {
      const output = text(line.output) ?? null;
      this.note({ type: 'tool', at, tool: 'shell', command: line.command, output, cwd: text(line.cwd) });
    } else if (line.type === 'fault') {
      const reason = REPORTABLE_FAULTS.find((known) => known === line.reason) ?? 'provider';
      const detail = text(line.detail) ?? `The command reported a fault: ${text(line.reason) ?? 'no reason given'}.`;
      this.fault = { status: 'fault', reason, detail, resetsAt: time(line.resetsAt) };
    } else this.lines.dropped += 1;
  }
}

function endingOf({ exitCode, stderr }: ExecResult): TurnReport['ending'] {
  if (exitCode === null) return 'cut-off';
  if (exitCode === 0) return { status: 'ok' };
  const detail = `The command exited with ${exitCode}. ${lastWords(stderr)}`.trim();
  return exitCode === 126 || exitCode === 127
    ? { status: 'fault', reason: 'cannot-start', detail, data: { exitCode } }
    : { status: 'fail', reason: 'crashed', detail };
}

/** Any shell command: the prompt on stdin, the reply on stdout. */
export const command: Driver = {
  needs: () => ({ hosts: [], mounts: [] }),
  prerequisites: async () => [],

  async turn({ seat, session, prompt, turn, signal, log, note }) {
    const name = `events-${randomName()}.jsonl`;
    const events = new EventFile(join(session.host.own, name), note);
    const env = {
      TRIAL_TURN: String(turn),
      TRIAL_EVENTS: join(session.seen.own, name),
      ...(seat.model === undefined ? {} : { TRIAL_MODEL: seat.model }),
    };
    const poll = setInterval(() => events.read(), POLL_MS);
    const result = await session
      .exec(seat.run ?? '', { stdin: prompt, env, signal, log })
      .finally(() => clearInterval(poll));
    events.read();
    events.lines.end();

    const { dropped } = events.lines;
    if (dropped > 0) note({ type: 'notice', text: `${dropped} of the lines in $TRIAL_EVENTS were not events.` });
    if (result.cut > 0) note({ type: 'notice', text: `${result.cut} bytes were cut from the middle of the output.` });
    if (result.stdout !== '') note({ type: 'reply', text: result.stdout });
    const { usage, partial } = addUsage(events.usages);
    return {
      ending: events.fault ?? endingOf(result),
      reply: result.stdout,
      usage,
      partial: usage !== null && (partial || result.exitCode === null),
    };
  },
};
