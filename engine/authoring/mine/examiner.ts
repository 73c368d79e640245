import { join } from 'node:path';
import { digestJson } from '../../base/digest.js';
import { messageOf } from '../../base/refusal.js';
import { plural } from '../../base/text.js';
import { TOLD_TO_GO_ON } from '../../cell/caveats.js';
import type { Usage } from '../../receipts/data.js';
import { type Change, readChange } from './change.js';
import type { History } from './history.js';
import { difficultyOf, sizeOf } from './limits.js';
import { Measuring } from './measuring.js';
import type { Kept } from './output.js';
import { completePrompt, draftPrompt } from './prompt.js';
import { type Engine, HangsAtBase, type Rehearsed, rehearse, TOO_SLOW } from './rehearsal.js';
import { detect } from './runners/detect.js';
import type { Install } from './runners/runner.js';
import { changesCode, whereInHistory } from './screening.js';
import { type Draft, entryOf, type Frame, withSettings } from './study-text.js';
import { suitesOf } from './suites.js';
import { type Candidate, type DroppedCell, drop, isDropped, type MineOptions } from './types.js';
import { WRITER, writePrompt } from './writer.js';

const QUICK_SECONDS = 20;
/** An unrelated test can cause these, so the changed tests alone may still make a cell. */
const SUITE_TROUBLES = ['flaky', 'check-cannot-run', 'red-with-oracle', 'stopped-early'];

/** Each check is run twice until this many cells were steady, and from then on for one cell in `thenEvery`. */
const REPEATED = { first: 3, thenEvery: 5 };

const SUITES = { whole: 'the whole suite', changed: 'the changed tests', given: 'the tests' };
const LOOSER = "The project's own install failed, so the cell has a looser one. The output is in logs/.";
const NO_RUNNER = `No known test runner was found. Give one that prints TAP or JUnit, like --test 'prove -v "$@"'.`;

const TYPE_CHECK = /(?:^|> )type check(?: of .*)?$/;

const solutionOf = ({ sources }: Change): string =>
  digestJson(sources.map(({ path, added, removed }) => [path, added, removed]));

/** Turns candidates into cells, or says why not. */
export class Examiner {
  /** Of each of the writer's turns. */
  readonly usage: (Usage | null)[] = [];
  /** Digests of the source changes that are cells or under way, with their ids. */
  readonly #solutions = new Map<string, string>();
  /** The runners whose whole suite took too long once. They are not timed again. */
  readonly #slow = new Set<string>();
  /** Whether each install, and each runner's whole suite, worked each time that it was tried. */
  readonly #outcomes = new Map<string, boolean[]>();

  /** How many cells each kind of check has given. Null once one was flaky. */
  readonly #steady = new Map<string, number | null>();

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly frame: Frame,
    private readonly options: MineOptions & { signal: AbortSignal },
    earlier: Kept[],
  ) {
    for (const { solution, cell } of earlier) this.#solutions.set(solution, cell.id);
  }

  async examine(candidate: Candidate): Promise<Kept | DroppedCell> {
    // What cannot be read of one commit says nothing of the next.
    const screened = await this.#screen(candidate).catch((error) => drop(candidate, 'error', messageOf(error)));
    if (isDropped(screened)) return screened;
    const { change, messages } = screened;
    const solution = solutionOf(change);
    const twin = this.#solutions.get(solution);
    if (twin) return drop(candidate, 'duplicate', `It makes the same source change as ${twin}.`);
    this.#solutions.set(solution, candidate.id);
    const result = await this.#try(candidate, change, messages);
    if (isDropped(result)) this.#solutions.delete(solution);
    return result;
  }

  /** The filters that need no install and run no test. */
  async #screen(candidate: Candidate): Promise<{ change: Change; messages: string[] } | DroppedCell> {
    const change = await readChange(this.history, candidate);
    if (!changesCode(change))
      return drop(candidate, 'no-source', 'It changes only comments or spacing in its source files.');
    const messages = await candidate.messages();
    const hasHistory = withSettings({}, this.frame.settings).getIn(['isolation', 'history']) !== 'base-only';
    const seen = hasHistory && (await whereInHistory(this.history, candidate, change, messages));
    return seen ? drop(candidate, 'answer-in-history', seen) : { change, messages };
  }

  /** Goes from the project's own install and the whole suite towards less, until the gates pass or nothing is left. */
  async #try(candidate: Candidate, change: Change, messages: string[]): Promise<Kept | DroppedCell> {
    const { runner, installs } = await detect(change, this.options);
    if (!runner) return drop(candidate, 'no-runner', NO_RUNNER);

    const { quick = QUICK_SECONDS } = this.options;
    const { whole, changed } = suitesOf(change, runner);
    const skipsWhole = changed && (quick === 0 || this.#slow.has(runner.name) || this.#isHopeless(runner.name));
    const suites = [skipsWhole ? null : whole, changed].filter((suite) => suite !== null);
    let result: Kept | DroppedCell = drop(candidate, 'no-tests', `It changes no test that ${runner.name} runs.`);
    if (suites.length === 0) return result;
    const prompt = await draftPrompt(messages, change, sizeOf(candidate).lines);
    // An install that is fixed to its commit's date counts as the same for every commit.
    const commandsOf = ({ shared, setup }: Install) =>
      JSON.stringify([shared?.run, setup]).replace(/\d{4}-\d\d-\d\dT\S+/g, '');
    const usable = installs.filter(
      (install, at) => at === installs.length - 1 || !this.#isHopeless(commandsOf(install)),
    );
    let hasRedTests = false;
    for (let [install, suite] = [usable.shift(), suites.shift()]; install && suite; ) {
      const draft = { candidate, runner, prompt, install, suite, tags: {}, hasRedTests };
      const looser = install === installs[0] ? '' : ', after a looser install';
      this.options.onProgress?.(candidate.id, `trying ${SUITES[suite.kind]} with ${runner.name}${looser}`);
      result = await this.#gate(draft, change, messages, suites.length > 0 ? quick : null).catch((error) =>
        error instanceof HangsAtBase ? drop(candidate, 'hangs-at-base', error.message) : Promise.reject(error),
      );
      const reason = isDropped(result) ? result.reason : null;
      this.#note(commandsOf(install), reason !== 'setup-failed');
      if (!isDropped(result)) {
        if (whole && !skipsWhole) this.#note(runner.name, suite === whole);
        if (looser) result.cell.notes.push(LOOSER);
        break;
      }
      const mayLackPackages = reason === 'check-cannot-run' && suites.length === 0 && result.detail !== TOO_SLOW;
      // Red tests skip the type check. If the oracle fails that, the shorter run at base looks like a runner that stops.
      if (reason === 'stopped-early' && runner.typeChecks?.length && !hasRedTests) hasRedTests = true;
      else if (reason === 'setup-failed' || (mayLackPackages && usable[0]?.helpsChecks)) install = usable.shift();
      else suite = SUITE_TROUBLES.includes(result.reason) ? suites.shift() : undefined;
    }
    return result;
  }

  #note(attempt: string, worked: boolean): void {
    this.#outcomes.set(attempt, [...(this.#outcomes.get(attempt) ?? []), worked]);
  }

  /** An install that waits for an unreachable host, or a suite that is flaky, would otherwise slow every candidate. */
  #isHopeless(attempt: string): boolean {
    const outcomes = this.#outcomes.get(attempt) ?? [];
    return outcomes.length >= 2 && !outcomes.includes(true);
  }

  /** Every run gates its cells again, with the repeats. Here they only have to show whether a suite is flaky. */
  #needsRepeats(kind: string): boolean {
    const cells = this.#steady.get(kind);
    return typeof cells !== 'number' || cells < REPEATED.first || cells % REPEATED.thenEvery === 0;
  }

  /** `timeout` is set while the whole suite is on trial. */
  #gate(draft: Draft, change: Change, messages: string[], timeout: number | null): Promise<Kept | DroppedCell> {
    const { frame, options } = this;
    const timed: Frame['settings'] = timeout === null ? [] : [[['checks', 'acceptance', 'timeout'], timeout]];
    const kind = `${draft.runner.name} ${draft.suite.kind}`;
    const repeats = this.#needsRepeats(kind);
    const settings = [...frame.settings, ...timed];
    const order = {
      frame: { ...frame, settings },
      draft,
      repeats,
      patience: options.quick || QUICK_SECONDS,
      signal: options.signal,
    };
    // A writer may leave out what the commit messages say, so for one nothing counts as given.
    const measuring = new Measuring(options.writer === undefined ? (draft.prompt.task ?? '') : '', options.strength);
    return rehearse({ ...this.engine, registry: measuring.within(this.engine.registry) }, order, async (rehearsed) => {
      const { admitted, reason, detail, dir } = rehearsed.admission;
      if (rehearsed.isSlow && timeout !== null) this.#slow.add(draft.runner.name);
      if (reason === 'flaky') this.#steady.set(kind, null);
      if (admitted) {
        const cells = this.#steady.get(kind);
        if (cells !== null) this.#steady.set(kind, (cells ?? 0) + 1);
        const prompt = await draftPrompt(messages, change, sizeOf(draft.candidate).lines, measuring.details);
        return this.#finish({ ...draft, prompt }, change, rehearsed, measuring);
      }
      const logs = rehearsed.isSlow && timeout !== null ? null : rehearsed.keep(dir, this.#logsOf(draft));
      return { ...drop(draft.candidate, reason ?? 'gate-failed', detail ?? ''), logs };
    });
  }

  #logsOf({ candidate }: Draft): string {
    return join(this.options.out, 'logs', candidate.id);
  }

  /** Only a cell that has passed is worth a writer's fee. */
  async #finish(
    draft: Draft,
    change: Change,
    { runtime, admission, keep }: Rehearsed,
    measuring: Measuring,
  ): Promise<Kept> {
    const { candidate, runner, suite } = draft;
    let { prompt } = draft;
    if (this.options.writer !== undefined && admission.prepared) {
      const prepared = JSON.parse(runtime.recorder.store.read(admission.prepared).toString());
      prompt = await writePrompt(runtime, prepared, change, prompt, (usage) => this.usage.push(usage));
      if (prompt.origin === 'written') prompt = await completePrompt(prompt, change, measuring.details);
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
    const red = tolerated.filter((test) => !TYPE_CHECK.test(test));
    const failsTypes = red.length < tolerated.length;
    const gateNotes = [
      ...(red.length > 0 ? [`With the oracle too, ${plural(red.length, 'test')} failed.`] : []),
      ...(failsTypes ? ["The oracle fails the project's type check, so the cell has none."] : []),
      ...caveats.filter((caveat) => red.length > 0 || caveat !== TOLD_TO_GO_ON),
    ];
    return {
      entry: entryOf({
        ...draft,
        prompt,
        tags,
        hasRedTests: red.length > 0,
        runner: failsTypes ? { ...runner, typeChecks: [] } : runner,
      }),
      solution: solutionOf(change),
      cell: {
        ...{ id, base, oracle, date, subject, tags, runner: runner.name, ...size },
        ...{ failToPass: failToPass.length, passToPass: passToPass.length, thin: prompt.origin === 'thin' },
        notes: [...prompt.notes, ...measuring.notes, ...gateNotes],
      },
    };
  }
}
