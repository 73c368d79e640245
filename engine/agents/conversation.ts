import type { Redactor } from '../base/redactor.js';
import { messageOf } from '../base/refusal.js';
import { stopwatch } from '../base/time.js';
import type { StepResult, Turn } from '../receipts/data.js';
import type { Emit } from '../receipts/receipt.js';
import { Evidence } from '../receipts/store.js';
import { allowedBy } from '../sandbox/allowlist.js';
import type { Session } from '../sandbox/session.js';
import { isRealCli } from '../spec/agents.js';
import type { Seat } from '../spec/types.js';
import type { Clock } from './clock.js';
import { notStarted, type TurnReport, type TurnRequest } from './driver.js';
import { type PriceTable, priceUsage } from './price.js';
import { adapterFor } from './registry.js';
import type { Transcript } from './transcript.js';
import { NO_TREATMENT, type Treatment } from './treatment.js';

const REPLY_IN_RECEIPT = 1000;

export const INTERRUPTED: StepResult = { status: 'fault', reason: 'interrupted', detail: 'The run was stopped.' };

export const pastDeadline = (clock: Clock): StepResult => ({
  status: 'fail',
  reason: clock.otherLimit ? 'resources' : 'deadline',
  detail: clock.otherLimit ?? `The time limit of ${clock.limit} s ran out.`,
});

export interface ConversationOptions {
  seat: Seat;
  /** An arm's. Reviewers and judges have none. */
  treatment?: Treatment;
  speaker: Pick<Turn, 'role' | 'seat'>;
  session: Session;
  transcript: Transcript;
  /** The folder for raw streams. */
  evidence: Evidence;
  clock: Clock;
  /** Aborts when the run is stopped. */
  stop: AbortSignal;
  redactor: Redactor;
  prices?: PriceTable;
  keepReading?: TurnRequest['keepReading'];
  /** Turns of an earlier start of the engine. */
  earlier: Turn[];
}

/** The raw streams of a turn, relative to its conversation's folder. */
export const streamsOf = (turn: number) => ({ stdout: `turns/${turn}.stdout`, stderr: `turns/${turn}.stderr` });

/** One agent's turns, each with its receipts, transcript and raw streams. */
export class Conversation {
  readonly #turns: Turn[];

  constructor(private readonly options: ConversationOptions) {
    this.#turns = [...options.earlier];
  }

  /** The returned turn has the whole reply; its receipt has the end. */
  async turn(prompt: string, kind: string, emit: Emit): Promise<Turn> {
    const { speaker, transcript, redactor } = this.options;
    const number = this.#turns.length + 1;
    const evidence = new Evidence(this.options.evidence.store, this.options.evidence.dir);
    emit({ type: 'turn-started', data: { turn: number, role: speaker.role } });
    transcript.turn = number;
    transcript.note({ type: 'prompt', kind, text: prompt });

    const began = this.options.clock.elapsed;
    const elapsed = stopwatch();
    const report = await this.#ask(prompt, number, evidence);
    const ended = report.ending === 'cut-off' ? this.#cutOff() : this.#blamed(report.ending, report);
    const ending = { ...ended, detail: ended.detail && redactor.text(ended.detail) };
    if (ending.status === 'fault') transcript.note({ type: 'fault', reason: ending.reason ?? '', text: ending.detail });
    transcript.assertWhole();

    const seconds = elapsed();
    const priced = await priceUsage(this.options.seat, report, this.options.prices);
    const unknown = this.options.treatment?.items.map(({ kind, name }) => ({ kind, name, loaded: null, used: null }));
    const turn: Turn = redactor.json({
      ...report,
      delivered: report.delivered ?? (unknown?.length ? unknown : undefined),
      ...speaker,
      turn: number,
      kind,
      began,
      seconds,
      ending,
      ...priced,
    });
    const data = { ...turn, reply: turn.reply.slice(-REPLY_IN_RECEIPT) };
    emit({ type: 'turn', data, files: evidence.take() });
    this.#turns.push(data);
    return turn;
  }

  async #ask(prompt: string, turn: number, evidence: Evidence): Promise<TurnReport> {
    const { seat, session, transcript, clock, stop, redactor } = this.options;
    const streams = streamsOf(turn);
    try {
      return await adapterFor(seat).turn({
        seat,
        treatment: this.options.treatment ?? NO_TREATMENT,
        session,
        prompt,
        turn,
        earlier: this.#turns,
        conversation: this.#turns.findLast(({ conversation }) => conversation !== undefined)?.conversation,
        clock,
        signal: AbortSignal.any([stop, clock.signal]),
        log: { stdout: evidence.stream(streams.stdout), stderr: evidence.stream(streams.stderr) },
        redactor,
        note: (happening) => transcript.note(happening),
        keepReading: this.options.keepReading,
      });
    } catch (error) {
      return notStarted('cannot-start', messageOf(error));
    }
  }

  /** The sandbox refuses a host with a 403, which a CLI reports as the provider's answer. */
  #blamed(ending: StepResult, { usage, reply }: TurnReport): StepResult {
    const { transcript, seat } = this.options;
    const unanswered = usage === null && reply === '' && (ending.reason === 'auth' || ending.reason === 'provider');
    if (!unanswered || !isRealCli(seat)) return ending;
    const own = adapterFor(seat).needs(seat).hosts;
    const [host] =
      [...transcript.refused].find(([entry, { turn, routine }]) => {
        const [, name = '', port] = /^(.*):(\d+)$/.exec(entry) ?? [];
        const isProvider = !routine || ending.detail?.includes(name) || allowedBy(own, name, Number(port));
        return turn === transcript.turn && isProvider;
      }) ?? [];
    if (host === undefined) return ending;
    const detail = `The sandbox refused ${host}. If the model is there, list it in "isolation.network". ${ending.detail}`;
    return { status: 'fault', reason: 'cannot-start', detail };
  }

  #cutOff(): StepResult {
    const { clock } = this.options;
    return clock.signal.aborted ? pastDeadline(clock) : INTERRUPTED;
  }
}
