import { join } from 'node:path';
import type { Call } from '../adapters/usage.js';
import { EventFile, POLL_MS } from '../agents/event-file.js';
import { priceUsage } from '../agents/price.js';
import type { Transcript } from '../agents/transcript.js';
import { randomName } from '../base/scratch.js';
import type { StepResult } from '../receipts/data.js';
import { meterCalls } from '../receipts/usage.js';
import type { Session } from '../sandbox/session.js';
import type { Attempt, Runtime } from './attempt.js';

/** After one of these endings, work may have been under way that never came to report its usage. */
const CUTS_WORK_OFF = ['deadline', 'unsettled', 'resources', 'interrupted', 'service-died', 'unknown-observation'];

/** Writes a `used` receipt. With no call and nothing missing there is nothing to say. */
export async function recordUsage(
  { study }: Pick<Runtime, 'study'>,
  attempt: Attempt,
  { calls, whole, step, recorded }: { calls: Call[]; whole: boolean; step?: string; recorded?: true },
): Promise<void> {
  if (calls.length === 0 && whole) return;
  const metered = meterCalls(calls, whole);
  // Whatever the arm's agent is, a cost in these lines is their writer's own account.
  const priced = await priceUsage({ ...attempt.arm, agent: 'command' }, metered, study.prices);
  attempt.emit({ type: 'used', step, data: { ...metered, ...priced, whole, recorded } });
}

/** Follows the events that services and workers write outside the arm's turns, until the session has closed. */
export class BackgroundEvents {
  /** The first fault that was reported. */
  fault: StepResult | null = null;
  readonly #files: EventFile[];
  readonly #poll = setInterval(() => this.#read(), POLL_MS).unref();
  #step: string | undefined;

  /** Gives every command of the session `$TRIAL_EVENTS`. A `command` agent's turn has a file of its own. */
  constructor(
    private readonly runtime: Runtime,
    private readonly attempt: Attempt,
    session: Session,
    transcript: Transcript,
  ) {
    const name = `events-${randomName()}.jsonl`;
    session.env.TRIAL_EVENTS = join(session.seen.own, name);
    this.#files = [new EventFile(join(session.host.own, name), (happening) => transcript.note(happening))];
  }

  follow = (file: EventFile): void => void this.#files.push(file);

  /** Records what was used so far as this phase's. What comes after the last phase counts as that one's too. */
  async endPhase(step: string): Promise<void> {
    this.#step = step;
    this.#read();
    await this.#record(true);
  }

  /** Takes the last events, once nothing runs that could write more. */
  async close(ending: StepResult): Promise<void> {
    clearInterval(this.#poll);
    this.#read();
    for (const { lines } of this.#files) lines.end();
    await this.#record(!CUTS_WORK_OFF.includes(ending.reason ?? '') && !this.#files.some(({ isCut }) => isCut));
  }

  #read(): void {
    for (const file of this.#files) file.read();
  }

  #record(whole: boolean): Promise<void> {
    const reported = this.#files.map((file) => file.collect());
    this.fault ??= reported.find(({ fault }) => fault)?.fault ?? null;
    const calls = reported.flatMap((each) => each.calls);
    return recordUsage(this.runtime, this.attempt, { calls, whole, step: this.#step });
  }
}
