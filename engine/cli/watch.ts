import { join } from 'node:path';
import { oneLine, plural } from '../base/text.js';
import type { Receipt, Results, RunOptions, Spec } from '../index.js';
import { endingOf } from '../report/format.js';
import {
  exitCodeOf,
  type JsonFlag,
  print,
  printExactly,
  printJson,
  shortPath,
  stopOnSignals,
  useColor,
} from './output.js';

/** One half of a run, as the screen shows it. */
export interface Tally {
  done: number;
  total: number;
  /** What each cell or trial that is under way is doing. */
  active: Map<string, string>;
  /** How many ended in each way. */
  endings: Map<string, number>;
}

export interface Display {
  /** `line` describes something that has just ended. An `urgent` one is something that the user may have to act on. */
  update(cells: Tally, trials: Tally, line: string | null, urgent: boolean): void;
  close(): Promise<void>;
}

const newTally = (): Tally => ({ done: 0, total: 0, active: new Map(), endings: new Map() });

const plainLines: Display = {
  update: (_cells, _trials, line) => void (line && process.stderr.write(`${line}\n`)),
  close: async () => {},
};

/** Turns receipts into progress on stderr: a live list on a terminal, and plain lines anywhere else. */
class Progress {
  readonly #cells = newTally();
  readonly #trials = newTally();
  readonly #endings = new Map<string, string>();
  #trialsPerCell = 0;
  #warned = false;

  static async open({ json }: JsonFlag): Promise<Progress> {
    const live = !json && process.stdout.isTTY && process.stderr.isTTY && process.env.TERM !== 'dumb';
    return new Progress(live ? (await import('./live-display.js')).liveDisplay() : plainLines);
  }

  private constructor(private readonly display: Display) {}

  onReceipt: NonNullable<RunOptions['onReceipt']> = (receipt, state, spec) => {
    const { started } = state;
    if (started && (receipt.type === 'run-started' || receipt.type === 'run-resumed')) {
      this.#cells.total = started.cells.length;
      this.#trialsPerCell = started.mode === 'admit' ? 0 : started.arms.length * spec.repeats;
      for (const [id, { admission }] of state.cells) if (admission) this.#endCell(id, admission.admitted);
      for (const trial of state.trials.values()) {
        const outcome = trial.attempts.at(-1)?.verdict?.outcome;
        if (outcome) this.#end(this.#trials, nameOf(trial), outcome);
      }
    }
    const warning = this.#warnOfCap(receipt, spec);
    const line = warning ?? this.#take(receipt);
    const isFault = receipt.type === 'verdict' && receipt.data.outcome === 'fault';
    const urgent = warning !== null || isFault || receipt.type === 'worked' || receipt.type === 'marked';
    // That line ends with the path of the only copy of the work.
    const uncaptured = receipt.type === 'verdict' && receipt.data.reason === 'capture';
    this.display.update(this.#cells, this.#trials, line && oneLine(line, uncaptured ? line.length : 240), urgent);
  };

  onNotice = (text: string): void => this.display.update(this.#cells, this.#trials, oneLine(text), true);

  close(): Promise<void> {
    return this.display.close();
  }

  /** Said once, as soon as it is known, since the user may want to stop the run. */
  #warnOfCap(receipt: Receipt, { budget }: Spec): string | null {
    if (this.#warned || budget.cost === null || receipt.type !== 'turn') return null;
    if (receipt.data.ending.status !== 'ok' || receipt.data.usage?.cost != null) return null;
    this.#warned = true;
    return `The cost of a turn of ${receipt.data.seat ?? receipt.arm} is unknown, so the cost cap cannot hold. A "price" gives it one.`;
  }

  #take(receipt: Receipt): string | null {
    if (receipt.cell === null) return null;
    const name = nameOf(receipt);
    const tally = receipt.arm === null ? this.#cells : this.#trials;
    const count = () => `[${tally.done}/${tally.total}] ${name}`;
    switch (receipt.type) {
      case 'admission':
        this.#endCell(name, receipt.data.admitted);
        return `cell ${count()}: ${receipt.data.admitted ? 'admitted' : `rejected (${receipt.data.reason})`}`;
      case 'verdict': {
        const { outcome, detail } = receipt.data;
        this.#end(tally, name, outcome);
        return `trial ${count()}: ${endingOf(receipt.data)}${outcome === 'fault' && detail ? `: ${detail}` : ''}`;
      }
      case 'marked': {
        const { role, marks, problem } = receipt.data;
        return `${role} ${name}: ${problem ?? plural(marks.length, 'mark')}`;
      }
      case 'reused':
        this.#end(tally, name, 'reused');
        return `trial ${count()}: taken from ${receipt.data.from.root}`;
      case 'worked':
        if (receipt.data.ending.status !== 'hold') break;
        this.#end(tally, name, 'held');
        return `trial ${count()}: held (${receipt.data.ending.reason})`;
      case 'sealed':
      case 'attempt-started':
        tally.active.set(name, 'setting up');
        break;
      case 'started':
        tally.active.set(name, receipt.step ?? '');
        break;
      case 'captured':
        if (tally.active.has(name)) tally.active.set(name, 'checks');
    }
    return null;
  }

  #endCell(name: string, admitted: boolean): void {
    this.#end(this.#cells, name, admitted ? 'admitted' : 'rejected');
    if (admitted) this.#trials.total += this.#trialsPerCell;
  }

  /** A trial that is tried again replaces its earlier ending. */
  #end(tally: Tally, name: string, ending: string): void {
    const earlier = this.#endings.get(name);
    if (earlier === undefined) tally.done += 1;
    else tally.endings.set(earlier, (tally.endings.get(earlier) ?? 1) - 1);
    tally.endings.set(ending, (tally.endings.get(ending) ?? 0) + 1);
    tally.active.delete(name);
    this.#endings.set(name, ending);
  }
}

const nameOf = ({ cell, arm, repeat }: Pick<Receipt, 'cell' | 'arm' | 'repeat'>): string =>
  arm === null ? `${cell}` : `${cell} ${arm} #${repeat}`;

/** Prints results as JSON, or as the closing table. */
export async function showResults(results: Results, { json }: JsonFlag, afterword: string[]): Promise<void> {
  if (json) return printJson(results);
  const { renderSummary } = await import('../report/terminal.js');
  const summary = renderSummary(results, { color: useColor(process.stdout), width: process.stdout.columns });
  printExactly(`${summary.trimEnd()}\n`);
  print(['', ...afterword].join('\n'));
}

export const whereIsReport = (root: string): string => `Report: ${shortPath(join(root, 'report.html'))}`;

/** The root does not keep the servers' addresses. */
export function howToResume(root: string, results?: Results): string {
  const path = shortPath(root);
  const resume = `Continue with: fairtrial resume ${path}${results?.run.sittings.at(-1)?.queued ? ' --queue URL --store URL' : ''}`;
  const waits = results?.trials.some(
    ({ reason, journal }) => reason === 'held' && journal.some(({ owner, to }) => owner === 'owner' && to === null),
  );
  return waits ? `Release held trials with: fairtrial approve ${path}\n${resume}` : resume;
}

/**
 * V8 would let the heap grow to several times what is in use, and wait for helper threads on cores that the trials
 * keep busy. A later V8 may lack the flags.
 */
async function keepHeapSmall(): Promise<void> {
  if (Number.parseInt(process.versions.node, 10) > 22) return;
  (await import('node:v8')).setFlagsFromString(
    '--semi-space-growth-factor=1 --heap-growing-percent=40 --no-parallel-scavenge',
  );
}

/** Runs something that writes a root, with progress, orderly stops, the closing table and the exit code. */
export async function watchRun(
  root: string,
  flags: JsonFlag,
  run: (controls: Pick<RunOptions, 'signal' | 'onReceipt' | 'onNotice'>) => Promise<Results>,
): Promise<void> {
  await keepHeapSmall();
  const progress = await Progress.open(flags);
  const { onReceipt, onNotice } = progress;
  const results = await run({ signal: stopOnSignals(), onReceipt, onNotice }).finally(() => progress.close());
  await showResults(results, flags, [
    whereIsReport(root),
    ...(results.status === 'incomplete' ? [howToResume(root, results)] : []),
  ]);
  process.exitCode = exitCodeOf(results);
}
