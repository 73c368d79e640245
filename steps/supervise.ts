import { sha256 } from '../engine/base/digest.js';
import { isRecord } from '../engine/base/json.js';
import { plural } from '../engine/base/text.js';
import { EXIT_CODE_TEST } from '../engine/checks/status.js';
import { eventsOfType } from '../engine/receipts/events.js';
import type { Verified } from '../engine/step/context.js';
import { fail, fault, hold, ok, type StepResult, type TrialContext, type Turn } from '../engine/step/index.js';
import { DEFAULT_PATIENCE, nextMove, type Patience } from '../engine/supervision/moves.js';
import { Progress } from '../engine/supervision/progress.js';
import { type NudgeView, nudgeWriter } from '../engine/supervision/prompts.js';
import type { AgentOptions } from './agent-options.js';
import { noteClaim, remember } from './turns.js';

const FAILURES_SHOWN = 10;

/** Keeps the arm at a phase until its check is green. Each decision follows from `history`. */
export class Supervisor {
  readonly #patience: Patience;
  readonly #progress: Progress;
  #latest: Verified | undefined;

  constructor(
    private readonly context: TrialContext,
    private readonly options: AgentOptions,
    private readonly check: string,
    private readonly prompt: string,
  ) {
    this.#patience = options.supervise ?? DEFAULT_PATIENCE;
    this.#progress = new Progress(this.#recorded('marks'));
  }

  async run(): Promise<StepResult> {
    const { agent, history, text } = this.context;
    const { feedback, sendBack, nudges } = this.options.templates ?? {};
    const own = {
      feedback: feedback && text(feedback),
      sendBack: sendBack && text(sendBack),
      nudges: nudges?.map(text),
    };
    const write = await nudgeWriter(own);
    await this.#begin();

    for (let turn = agent.turns.at(-1); ; ) {
      if (turn && turn.ending.status !== 'ok') return turn.ending;
      const broken = turn && (await this.#assess(turn));
      if (broken) return broken;
      const move = nextMove(history, this.#patience);
      if (move.kind === 'done') return ok();
      if (move.kind === 'stalled') return this.#stalled();
      let prompt = move.kind === 'steer' ? move.message : this.prompt;
      if ('cycles' in move) prompt = write(move.kind, await this.#view(move.cycles));
      turn = await agent.turn(prompt, { kind: move.kind });
    }
  }

  #recorded(key: string): string[] {
    return this.context.history.flatMap((event) =>
      isRecord(event) && typeof event[key] === 'string' ? event[key] : [],
    );
  }

  /** What earlier phases changed is not this one's progress. */
  async #begin(): Promise<void> {
    if (this.#recorded('start').length > 0) return;
    const { full } = await this.context.change();
    remember(this.context, { type: 'began', start: sha256(full), marks: this.#progress.measure(full).marks });
  }

  /** Checks a turn's work, unless that is on record. Returns a fault if the check itself is broken. */
  async #assess(last: Turn): Promise<StepResult | null> {
    const { context, check } = this;
    const { turn } = last;
    if (eventsOfType(context.history, 'checked').at(-1)?.turn === turn) return null;
    const change = await context.change();
    this.#latest = await context.checks.verify(check, change);
    const { green, broken, detail, dir } = this.#latest.summary;
    if (broken) return fault('check-cannot-run', `The check ${check} cannot run, even on the control. ${detail}`);

    const { lines, marks } = this.#progress.measure(change.full);
    const done = green && sha256(change.full) !== this.#recorded('start')[0];
    const progress = lines >= this.#patience.minLines;
    noteClaim(context, last, this.options.claim);
    remember(context, { type: 'checked', turn, check, green, done, lines, progress, dir, marks });
    return null;
  }

  async #view(cycles: number): Promise<NudgeView> {
    const { context, check, prompt } = this;
    // Output is kept as evidence and not in receipts, so a resumed phase runs the check again.
    this.#latest ??= await context.checks.verify(check, await context.change());
    const { summary, report } = this.#latest;
    const checked = eventsOfType(context.history, 'checked').at(-1);
    const claim = eventsOfType(context.history, 'claimed').find(({ turn }) => turn === checked?.turn);
    // A check with no report has one stand-in for its tests, which only repeats the output.
    const bare = !report.obstacle && summary.failing.length === 1 && summary.failing[0]?.id === EXIT_CODE_TEST;
    const failing = bare ? [] : summary.failing.slice(0, FAILURES_SHOWN);
    return {
      ...this.#patience,
      prompt,
      check,
      cycles,
      green: summary.green,
      detail: bare ? `It exited with ${report.exitCode}.` : (summary.detail ?? ''),
      failing: failing.map(({ id, message = '' }) => ({ id, message })),
      output: report.output.trimEnd(),
      falseClaim: claim?.claimed === 'green' && !summary.green,
      lines: checked?.lines ?? 0,
    };
  }

  #stalled(): StepResult {
    const { idleCycles, sendBacks, minLines } = this.#patience;
    const { page } = this.options;
    const turns = plural(idleCycles * (sendBacks + 1), 'turn');
    const green = eventsOfType(this.context.history, 'checked').at(-1)?.green;
    const state = green ? 'The phase has changed nothing' : `The check ${this.check} is red`;
    const detail = `${state}, after ${turns} in a row with fewer than ${plural(minLines, 'substantive line')} changed.`;
    return page ? hold('stalled', detail, { page }) : fail('stalled', detail);
  }
}
