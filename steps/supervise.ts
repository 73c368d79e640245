import { sha256 } from '../engine/base/digest.js';
import { isRecord, type Json } from '../engine/base/json.js';
import { listOf, plural } from '../engine/base/text.js';
import { EXIT_CODE_TEST } from '../engine/checks/status.js';
import { eventsOfType } from '../engine/receipts/events.js';
import type { Change, Verified } from '../engine/step/context.js';
import { fail, fault, hold, ok, type StepResult, type TrialContext } from '../engine/step/index.js';
import { DEFAULT_PATIENCE, nextMove, type Patience } from '../engine/supervision/moves.js';
import { ProgressMeter } from '../engine/supervision/progress.js';
import { type CheckView, type NudgeView, nudgeWriter } from '../engine/supervision/prompts.js';
import { checksOf, type SupervisionOptions } from './supervision-options.js';
import { answerQuestions, remember, takeTurn } from './turns.js';

export interface Task {
  prompt: string;
  /** The arm has had the prompt already, so the checks come first, and it hears only of those that are red. */
  checksFirst: boolean;
  /** Green checks end the task only once the arm has changed something. */
  mustChange: boolean;
  /** Where its events start in the step's history. */
  since: number;
}

const FAILURES_SHOWN = 10;

function viewOf(name: string, { summary, report }: Verified): CheckView {
  // A check with no report has one stand-in for its tests, which only repeats the output.
  const bare = !report.obstacle && summary.failing.length === 1 && summary.failing[0]?.id === EXIT_CODE_TEST;
  const failing = bare ? [] : summary.failing.slice(0, FAILURES_SHOWN);
  return {
    check: name,
    detail: bare ? `It exited with ${report.exitCode}.` : (summary.detail ?? ''),
    failing: failing.map(({ id, message = '' }) => ({ id, message })),
    output: report.output.trimEnd(),
  };
}

/** Keeps the arm at a task until its checks are green. Each decision follows from `history`. */
export class Supervisor {
  readonly #checks: string[];
  readonly #patience: Patience;
  readonly #progress: ProgressMeter;
  #latest: Map<string, Verified> | undefined;

  constructor(
    private readonly context: TrialContext,
    private readonly options: SupervisionOptions,
    private readonly task: Task,
  ) {
    this.#checks = checksOf(options);
    this.#patience = options.supervise ?? DEFAULT_PATIENCE;
    this.#progress = new ProgressMeter(this.#recorded('marks'));
  }

  async run(): Promise<StepResult> {
    const { context, options } = this;
    const { text } = context;
    const { feedback, sendBack, nudges } = options.templates ?? {};
    const own = {
      feedback: feedback && text(feedback),
      sendBack: sendBack && text(sendBack),
      nudges: nudges?.map(text),
    };
    const write = await nudgeWriter(own);
    await this.#begin();

    for (;;) {
      const stop = (await answerQuestions(context, options)) ?? (await this.#assess());
      if (stop) return stop;
      const move = nextMove(this.#events, this.#patience);
      if (move.kind === 'done') return ok();
      if (move.kind === 'stalled') return this.#stalled();
      let prompt = move.kind === 'steer' ? move.message : this.task.prompt;
      if ('cycles' in move) prompt = write(move.kind, await this.#view(move.cycles));
      await takeTurn(context, options, prompt, move.kind);
    }
  }

  get #events(): Json[] {
    return this.context.history.slice(this.task.since);
  }

  get #lastChecked() {
    return eventsOfType(this.#events, 'checked').at(-1);
  }

  #recorded(key: string): string[] {
    return this.#events.flatMap((event) => (isRecord(event) && typeof event[key] === 'string' ? event[key] : []));
  }

  /** What was changed before this task is not its progress. */
  async #begin(): Promise<void> {
    if (this.#recorded('start').length > 0) return;
    const { full } = await this.context.change();
    remember(this.context, { type: 'began', start: sha256(full), marks: (await this.#progress.measure(full)).marks });
  }

  async #verify(change: Change): Promise<Map<string, Verified>> {
    const results = new Map<string, Verified>();
    for (const name of this.#checks) results.set(name, await this.context.checks.verify(name, change));
    return results;
  }

  /** Checks the last turn's work, unless that is on record. Returns a fault if a check itself is broken. */
  async #assess(): Promise<StepResult | null> {
    const { context, task } = this;
    const turn = context.agent.turnCount;
    if (this.#lastChecked?.turn === turn || (context.agent.turns.length === 0 && !task.checksFirst)) return null;
    const change = await context.change();
    this.#latest = await this.#verify(change);
    const summaries = [...this.#latest].map(([name, { summary }]) => ({ name, ...summary }));
    const broken = summaries.find((summary) => summary.broken);
    if (broken)
      return fault('check-cannot-run', `The check ${broken.name} cannot run, even on the control. ${broken.detail}`);

    const { lines, marks } = await this.#progress.measure(change.full);
    const red = summaries.filter((summary) => !summary.green);
    const green = red.length === 0;
    const done = green && (!task.mustChange || sha256(change.full) !== this.#recorded('start')[0]);
    // The first look at work that was done before this task says nothing about its pace.
    const progress =
      (lines ?? Number.POSITIVE_INFINITY) >= this.#patience.minLines || (task.checksFirst && !this.#lastChecked);
    const [check, dir] = [this.#checks.join(', '), (red[0] ?? summaries[0])?.dir];
    remember(context, {
      type: 'checked',
      turn,
      check,
      green,
      done,
      lines,
      progress,
      dir,
      marks,
      red: red.map(({ name }) => name),
    });
    return null;
  }

  async #view(cycles: number): Promise<NudgeView> {
    // Output is kept as evidence and not in receipts, so a resumed phase runs the checks again.
    this.#latest ??= await this.#verify(await this.context.change());
    const all = [...this.#latest].map(([name, verified]) => ({
      green: verified.summary.green,
      ...viewOf(name, verified),
    }));
    const red = all.filter(({ green }) => !green);
    const shown = red.length > 0 ? red : all;
    const checked = this.#lastChecked;
    const claim = eventsOfType(this.context.history, 'claimed').find(({ turn }) => turn === checked?.turn);
    return {
      ...this.#patience,
      prompt: this.task.prompt,
      cycles,
      red,
      green: red.length === 0,
      check: shown.map(({ check }) => check).join(', '),
      detail: shown.map(({ detail }) => detail).join(' '),
      failing: shown.flatMap(({ failing }) => failing),
      output: shown.map(({ output }) => output).join('\n\n'),
      falseClaim: claim?.claimed === 'green' && red.length > 0,
      lines: checked?.lines ?? 0,
    };
  }

  #stalled(): StepResult {
    const { idleCycles, sendBacks, minLines } = this.#patience;
    const { page } = this.options;
    const turns = plural(idleCycles * (sendBacks + 1), 'turn');
    const { green, red = this.#checks } = this.#lastChecked ?? {};
    const which = red.length > 1 ? `The checks ${listOf(red)} are red` : `The check ${red[0]} is red`;
    const state = green ? 'The phase has changed nothing' : which;
    const detail = `${state}, after ${turns} in a row with fewer than ${plural(minLines, 'substantive line')} changed.`;
    return page ? hold('stalled', detail, { page }) : fail('stalled', detail);
  }
}
