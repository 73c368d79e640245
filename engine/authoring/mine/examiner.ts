import { join } from 'node:path';
import { digestJson } from '../../base/digest.js';
import { plural } from '../../base/text.js';
import type { Usage } from '../../receipts/data.js';
import { type Change, readChange } from './change.js';
import type { History } from './history.js';
import { difficultyOf, sizeOf } from './limits.js';
import { draftPrompt } from './prompt.js';
import { type Engine, type Rehearsed, rehearse } from './rehearsal.js';
import { detect } from './runners/detect.js';
import { whereInHistory } from './seen-before.js';
import type { Draft, Frame } from './study-text.js';
import { suitesOf } from './suites.js';
import { type Candidate, type DroppedCell, drop, isDropped, type MinedCell, type MineOptions } from './types.js';
import { WRITER, writePrompt } from './writer.js';

const QUICK_SECONDS = 20;
/** An unrelated test can cause these, so the changed tests alone may still make a cell. */
const SUITE_TROUBLES = ['flaky', 'check-cannot-run', 'red-with-oracle'];

const SUITES = { whole: 'the whole suite', changed: 'the changed tests', given: 'the tests' };
const LOOSER = "The project's own install failed, so the cell has a looser one. The output is in logs/.";
const NO_RUNNER = `No known test runner was found. Give one that prints TAP or JUnit, like --test 'npx ava --tap "$@"'.`;

export interface Kept {
  draft: Draft;
  cell: MinedCell;
}

/** Turns candidates into cells, or says why not. */
export class Examiner {
  /** Of each of the writer's turns. */
  readonly usage: (Usage | null)[] = [];
  /** Digests of the source changes that are cells or under way, with their ids. */
  readonly #solutions = new Map<string, string>();
  /** The runners whose whole suite took too long once. They are not timed again. */
  readonly #slow = new Set<string>();
  /** Whether each setup command worked, each time. */
  readonly #setups = new Map<string | null, boolean[]>();

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly frame: Frame,
    private readonly options: MineOptions & { signal: AbortSignal },
  ) {}

  async examine(candidate: Candidate): Promise<Kept | DroppedCell> {
    const change = await readChange(this.history, candidate);
    const messages = await candidate.messages();
    const seen = await whereInHistory(this.history, candidate, change, messages);
    if (seen) return drop(candidate, 'answer-in-history', seen);
    const solution = digestJson(change.sources.map(({ path, added, removed }) => [path, added, removed]));
    const twin = this.#solutions.get(solution);
    if (twin) return drop(candidate, 'duplicate', `It makes the same source change as ${twin}.`);
    this.#solutions.set(solution, candidate.id);
    const result = await this.#try(candidate, change, messages);
    if (isDropped(result)) this.#solutions.delete(solution);
    return result;
  }

  /** Goes from the project's own install and the whole suite towards less, until the gates pass or nothing is left. */
  async #try(candidate: Candidate, change: Change, messages: string[]): Promise<Kept | DroppedCell> {
    const { runner, installs } = await detect(change, this.options);
    if (!runner) return drop(candidate, 'no-runner', NO_RUNNER);

    const { quick = QUICK_SECONDS } = this.options;
    const { whole, changed } = suitesOf(change, runner);
    const skipsWhole = changed && (quick === 0 || this.#slow.has(runner.name));
    const suites = [skipsWhole ? null : whole, changed].filter((suite) => suite !== null);
    const prompt = await draftPrompt(messages, change, sizeOf(candidate).lines);
    let result: Kept | DroppedCell = drop(candidate, 'no-tests', `It changes no test that ${runner.name} runs.`);
    const usable = installs.filter(({ setup }, at) => at === installs.length - 1 || !this.#isHopeless(setup));
    for (let [install, suite] = [usable.shift(), suites.shift()]; install && suite; ) {
      const draft = { candidate, runner, prompt, install, suite, tags: {} };
      const looser = install === installs[0] ? '' : ', after a looser install';
      this.options.onProgress?.(candidate.id, `trying ${SUITES[suite.kind]} with ${runner.name}${looser}`);
      result = await this.#gate(draft, change, suites.length > 0 ? quick : null);
      const failed = isDropped(result) && result.reason === 'setup-failed';
      this.#setups.set(install.setup, [...(this.#setups.get(install.setup) ?? []), !failed]);
      if (!isDropped(result)) {
        if (looser) result.cell.notes.push(LOOSER);
        break;
      }
      if (failed) install = usable.shift();
      else suite = SUITE_TROUBLES.includes(result.reason) ? suites.shift() : undefined;
    }
    return result;
  }

  /** An install that waits for an unreachable host would otherwise do so for every candidate. */
  #isHopeless(setup: string | null): boolean {
    const outcomes = this.#setups.get(setup) ?? [];
    return outcomes.length >= 2 && !outcomes.includes(true);
  }

  /** `timeout` is set while the whole suite is on trial. */
  #gate(draft: Draft, change: Change, timeout: number | null): Promise<Kept | DroppedCell> {
    const { frame, options } = this;
    const timed: Frame['settings'] = timeout === null ? [] : [[['checks', 'acceptance', 'timeout'], timeout]];
    const order = { frame: { ...frame, settings: [...frame.settings, ...timed] }, draft, signal: options.signal };
    return rehearse(this.engine, order, async (rehearsed) => {
      const { admitted, reason, detail, dir } = rehearsed.admission;
      if (rehearsed.isSlow && timeout !== null) this.#slow.add(draft.runner.name);
      if (admitted) return this.#finish(draft, change, rehearsed);
      const logs = rehearsed.isSlow && timeout !== null ? null : rehearsed.keep(dir, this.#logsOf(draft));
      return { ...drop(draft.candidate, reason ?? 'gate-failed', detail ?? ''), logs };
    });
  }

  #logsOf({ candidate }: Draft): string {
    return join(this.options.out, 'logs', candidate.id);
  }

  /** Only a cell that has passed is worth a writer's fee. */
  async #finish(draft: Draft, change: Change, { runtime, admission, keep }: Rehearsed): Promise<Kept> {
    const { candidate, runner, suite } = draft;
    let { prompt } = draft;
    if (this.options.writer !== undefined && admission.prepared) {
      const prepared = JSON.parse(runtime.recorder.store.read(admission.prepared).toString());
      prompt = await writePrompt(runtime, prepared, change, prompt, (usage) => this.usage.push(usage));
      keep(WRITER, `${this.#logsOf(draft)}.writer`);
    }
    const { id, base, oracle, date, subject, source } = candidate;
    const { failToPass, passToPass, tolerated, caveats } = admission;
    const size = sizeOf(candidate);
    const tags = {
      difficulty: difficultyOf(size),
      source,
      prompt: prompt.origin,
      suite: suite.kind,
      ...candidate.tags,
    };
    const failing = tolerated.length > 0 ? [`With the oracle too, ${plural(tolerated.length, 'test')} failed.`] : [];
    return {
      draft: { ...draft, prompt, tags },
      cell: {
        ...{ id, base, oracle, date, subject, tags, runner: runner.name, ...size },
        ...{ failToPass: failToPass.length, passToPass: passToPass.length, thin: prompt.origin === 'thin' },
        notes: [...prompt.notes, ...failing, ...caveats],
      },
    };
  }
}
