import { parseTranscript, type TranscriptEvent } from '../agents/transcript.js';
import { distinct } from '../base/lists.js';
import { invalid, unmet } from '../base/refusal.js';
import type { FileRef } from '../receipts/data.js';
import { lastAttemptOf, type TrialId } from '../receipts/state.js';
import { Store } from '../receipts/store.js';
import { readExcerpt } from '../report/html/evidence/excerpt.js';
import { openRoot } from '../run/root.js';
import { buildResults } from '../scoring/results/build.js';
import type { Results } from '../scoring/results/schema.js';
import type { TrialResult } from '../scoring/results/trial-schema.js';
import { suggest } from '../spec/suggest.js';
import { isChosen, onlyOne, TRIAL_KEYS } from './request.js';

/** One trial, with the evidence that explains its outcome. */
export interface ShownTrial {
  trial: TrialResult;
  /** The trial's arm, and its cell. */
  arm: Results['arms'][string];
  cell: Results['cells'][number];
  /** The full diff, or the start of a very large one. Null if nothing was captured. */
  diff: string | null;
  /** The transcript, or the end of a very large one. */
  events: TranscriptEvent[];
  /** What is cut or missing above. */
  notes: string[];
}

function chosenTrial(root: string, { trials, cells }: Results, wanted: Partial<TrialId>): TrialResult {
  const chosen = trials.filter((trial) => isChosen(wanted, trial));
  if (chosen.length > 0) return onlyOne(chosen);
  const rejected = cells.find(({ id, admitted }) => id === wanted.cell && admitted === false);
  if (rejected)
    throw unmet(
      `The cell ${rejected.id} has no trials: it was rejected as ${rejected.reason}.`,
      rejected.detail ?? undefined,
    );
  for (const key of TRIAL_KEYS) {
    const known = distinct(trials.map((each) => String(each[key])));
    const typed = String(wanted[key]);
    if (wanted[key] !== undefined && known.length > 0 && !known.includes(typed))
      throw invalid(`The run has no ${key} "${typed}".`, suggest(typed, known, `${key}s`));
  }
  throw unmet(`The run in ${root} has no trials.`, 'It only ran the gates, or they admitted no cell.');
}

/** Whichever of cell, arm and repeat is left out must have only one value. The root is only read. */
export function showTrial(root: string, wanted: Partial<TrialId>): ShownTrial {
  const { spec, state } = openRoot(root);
  const results = buildResults(spec, state);
  const trial = chosenTrial(root, results, wanted);
  const last = lastAttemptOf(state, trial);
  const notes: string[] = [];
  const read = (ref: FileRef | null | undefined) => {
    const excerpt = ref && readExcerpt(new Store(root), ref);
    if (excerpt === null && ref) notes.push(`${ref.path} is missing, or differs from its receipt.`);
    if (excerpt?.tail) notes.push(`Only a part of ${ref?.path} is shown.`);
    return excerpt;
  };
  const [diff, transcript] = [read(last?.captured?.full), read(last?.transcript)];
  return {
    trial,
    arm: results.arms[trial.arm] as ShownTrial['arm'],
    cell: results.cells.find(({ id }) => id === trial.cell) as ShownTrial['cell'],
    diff: diff?.head ?? null,
    events: transcript ? parseTranscript(transcript.tail ?? transcript.head) : [],
    notes,
  };
}
