import { groupBy } from '../../base/lists.js';
import { listOf, oneLine } from '../../base/text.js';
import type { FileRef } from '../../receipts/data.js';
import { type RunState, trialKey } from '../../receipts/state.js';
import type { Store } from '../../receipts/store.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';
import type { Spec } from '../../spec/types.js';
import { cellPage, promptOf, showPrompt, showTests } from './cell-page.js';
import { showChecks } from './evidence/checks.js';
import { showDiff } from './evidence/diff.js';
import { bytesOf, type Excerpt, readExcerpt, type Shown } from './evidence/excerpt.js';
import { showTranscript } from './evidence/transcript.js';
import { filePath, type Links } from './links.js';
import { type Content, html, type Markup } from './markup.js';
import { trialPage } from './trial-page.js';

/** Where the evidence lies, and the receipts that vouch for it. */
export interface Root {
  store: Store;
  state: RunState;
  spec: Spec;
}

/** In bytes of HTML. The total leaves a report that can still be sent by mail. */
const BUDGET = { total: 8 << 20, most: 128 << 10, least: 4 << 10 };
/** Prompts are what readers open first, so they have a limit of their own, in characters. So have the lists of tests. */
const FOR_CELLS = { prompts: 4 << 20, tests: 1 << 20, leastPrompt: 2000 };

/** Hands out the total in equal shares. What a small part leaves goes to those after it. */
class Budget {
  #left = BUDGET.total;
  leftOut = 0;

  constructor(private parts: number) {}

  /** `room` is 0 once the total is spent. */
  spend(draw: (room: number) => Content): Content {
    const share = Math.min(BUDGET.most, Math.max(BUDGET.least, Math.floor(this.#left / this.parts--)));
    const markup = html`${draw(this.#left < BUDGET.least ? 0 : share)}`;
    this.#left -= bytesOf(markup);
    return markup;
  }
}

function filesOf({ state }: Root, trial: TrialResult) {
  const attempt = state.trials.get(trialKey(trial))?.attempts.at(-1);
  const captured = attempt?.captured;
  return { diff: captured && !captured.empty ? captured.full : null, transcript: attempt?.transcript ?? null };
}

const hasFailing = ({ checkDetails }: TrialResult) =>
  Object.values(checkDetails).some(({ failing }) => failing.length > 0);

/** If the budget runs out, what went wrong is more likely to be asked about than what passed. */
function urgency({ arms }: Results, { arm, outcome, flags }: TrialResult): number {
  if (arms[arm]?.kind === 'control') return 0;
  return (outcome === 'passed' ? 1 : 2) + (flags.length > 0 || outcome === 'withdrawn' ? 2 : 0);
}

/** The oracle's patch, as admission stored it. */
function oracleOf({ store, state }: Root, cell: string): FileRef | null {
  const ref = state.cells.get(cell)?.admission?.prepared;
  if (!ref) return null;
  try {
    const prepared: { oracle: { patch: FileRef } | null } = JSON.parse(store.read(ref).toString());
    return prepared.oracle?.patch ?? null;
  } catch {
    // The page then says that a file is missing or differs from its receipt.
    return ref;
  }
}

/** The length to which the longest prompts must be cut for all to fit. */
function promptRoom(lengths: number[]): number {
  let left = FOR_CELLS.prompts;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = 2 * Math.floor(left / (lengths.length - index) / 2);
    if (length > share) return Math.max(share, FOR_CELLS.leastPrompt);
    left -= length;
  }
  return FOR_CELLS.prompts;
}

/** One page for each cell and each trial, and a sentence on how much evidence they hold. */
export function pagesOf(results: Results, root: Root, links: Links, hasGrid: boolean) {
  const entries = links.paged.map((trial, index) => ({ trial, index, ...filesOf(root, trial) }));
  const cells = new Map(results.cells.map((cell) => [cell.id, cell]));
  const oracles = new Map(results.cells.map(({ id }) => [id, oracleOf(root, id)]));
  const files = [...oracles.values(), ...entries.flatMap(({ diff, transcript }) => [diff, transcript])].filter(
    Boolean,
  ).length;
  const budget = new Budget(files + links.paged.filter(hasFailing).length);

  const embed = (ref: FileRef, show: (excerpt: Excerpt, room: number) => Shown) =>
    budget.spend((room) => {
      const excerpt = room > 0 ? readExcerpt(root.store, ref) : null;
      if (room === 0) budget.leftOut += 1;
      const absent = room === 0 ? 'Left out for size.' : 'Not shown: the file is missing, or differs from its receipt.';
      const { markup, cut } = excerpt ? show(excerpt, room) : { markup: null, cut: absent };
      const redacted = ref.withheld && 'A secret in it is redacted. ';
      const note = [redacted, cut && html`<b>${cut}</b> The whole file is ${filePath(ref.path)}.`];
      return html`${markup}${(redacted || cut) && html`<p class="note">${note}</p>`}`;
    });

  const change = (ref: FileRef) => html`<div class="change">${embed(ref, showDiff)}</div>`;

  const prompts = new Map(root.spec.cells.map((cell) => [cell.id, promptOf(root.store, cell)]));
  const room = promptRoom(results.cells.map(({ id }) => prompts.get(id)?.length ?? 0));
  const byCell = groupBy(links.paged, ({ cell }) => cell);
  const cellPages = results.cells.map((cell) => {
    const [prompt, oracle] = [prompts.get(cell.id), oracles.get(cell.id)];
    return cellPage(results, cell, byCell.get(cell.id) ?? [], {
      prompt: prompt !== '' && showPrompt(prompt ?? null, room),
      tests: showTests(cell, Math.min(BUDGET.most, FOR_CELLS.tests / cells.size)),
      oracle: oracle && change(oracle),
    });
  });

  const pages: Markup[] = [];
  const inOrder = entries.toSorted((a, b) => urgency(results, b.trial) - urgency(results, a.trial));
  for (const { trial, index, diff, transcript } of inOrder) {
    const unseen = oneLine(listOf(trial.protected), 600);
    const checks = (room: number) => showChecks(trial, cells.get(trial.cell)?.tolerated ?? [], room);
    const evidence = [
      hasFailing(trial) ? budget.spend(checks) : checks(0),
      trial.changed && html`<h3>Diff</h3>`,
      unseen && html`<p>The hidden tests ran without its changes to these protected files: ${unseen}.</p>`,
      diff ? change(diff) : trial.changed && html`<p>No change.</p>`,
      transcript && [html`<h3>Transcript <small>times in UTC</small></h3>`, embed(transcript, showTranscript)],
    ];
    const around = { previous: links.paged[index - 1], next: links.paged[index + 1], hasGrid };
    pages[index] = trialPage(results, trial, around, evidence);
  }

  const [total, most] = [`${BUDGET.total >> 20} MiB`, `${BUDGET.most >> 10} KiB`];
  const unpaged = results.trials.filter(({ dir }) => dir !== null).length - pages.length;
  const summary = [
    `This file holds each trial's failing tests, diff and transcript, up to ${most} of each and ${total} in all. Every cut is marked.`,
    budget.leftOut > 0 && `For size, ${budget.leftOut} of ${files} diffs and transcripts are left out.`,
    unpaged > 0 && `The last ${unpaged} trials have no page here.`,
    "Paths lead from the run's folder.",
  ];
  return { pages: [...cellPages, ...pages], summary: pages.length > 0 ? summary.filter(Boolean).join(' ') : null };
}
