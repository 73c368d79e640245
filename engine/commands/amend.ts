import { digestJson } from '../base/digest.js';
import { distinct } from '../base/lists.js';
import { invalid, unmet } from '../base/refusal.js';
import { oneLine } from '../base/text.js';
import { now } from '../base/time.js';
import { settleInbox, submit } from '../receipts/inbox.js';
import type { Amendment } from '../receipts/judgement.js';
import type { TrialId } from '../receipts/state.js';
import { standingFigure } from '../report/format.js';
import { publish, publishAgain, readResults } from '../run/root.js';
import type { AmendmentResult } from '../scoring/results/amendments.js';
import type { Results } from '../scoring/results/schema.js';
import type { TrialResult } from '../scoring/results/trial-schema.js';
import { parseTime, TIME_REMEDY } from '../spec/sheets/journal.js';
import type { Period } from '../spec/sheets/types.js';
import { suggest } from '../spec/suggest.js';
import { currentUser, isChosen, onlyOne } from './request.js';

type Trials = Partial<TrialId>;

export type AmendRequest = { author?: string; reason: string } & (
  | ({ kind: 'withdraw'; run?: boolean; earlier?: string } & Trials)
  | { kind: 'retract' | 'caveat' | 'verdict'; text: string }
  | ({ kind: 'attribute'; gap: string; owner: Period['owner'] } & Trials)
  | ({ kind: 'award'; criterion: string; points: number; estimate?: boolean } & Trials)
);
type Request<K> = Extract<AmendRequest, { kind: K }>;

/** One receipt of an amendment: for the run, or for one trial. */
type Part = Omit<Amendment, 'id' | 'kind' | 'author' | 'reason'> & { trial?: TrialId };

const MINUTE = 60_000;

function trialsFor({ trials }: Results, wanted: Trials, fits: (trial: TrialResult) => boolean, what: string) {
  const chosen = trials.filter((trial) => isChosen(wanted, trial) && fits(trial));
  if (chosen.length > 0) return chosen;
  const remedies = (['cell', 'arm'] as const).flatMap((key) => {
    const [typed, known] = [wanted[key], distinct(trials.map((trial) => trial[key]))];
    return typed === undefined || known.includes(typed) ? [] : suggest(typed, known, `${key}s`);
  });
  throw unmet(`No trial that matches ${what}.`, remedies[0] ?? 'The report shows what each trial has.');
}

function withdraw(request: Request<'withdraw'>, results: Results): Part[] {
  const { run, earlier, cell, arm, repeat } = request;
  if ([run || undefined, earlier, cell ?? arm ?? repeat].filter((choice) => choice !== undefined).length !== 1)
    throw invalid(
      'Say what to withdraw.',
      'Give --run, or --earlier, or choose trials with --cell, --arm and --repeat.',
    );
  if (earlier?.trim() === '') throw invalid('The earlier run has no name.');
  if (earlier !== undefined) return [{ text: earlier, before: null }];
  if (results.status === 'withdrawn') throw unmet('The run is already withdrawn.');
  if (run) return [{ before: results.answer }];
  const ended = ({ outcome }: TrialResult) => outcome !== 'pending' && outcome !== 'withdrawn';
  const chosen = trialsFor(results, request, ended, 'has an outcome to withdraw');
  return chosen.map((trial) => ({ trial, before: standingFigure(trial) }));
}

/** An amendment's id, or the words of a caveat or a verdict, undo it. Any other text is a statement made elsewhere. */
function retract(text: string, { amendments }: Results): Part[] {
  const isStated = ({ kind, text: words, retractedBy }: AmendmentResult) =>
    (kind === 'caveat' || kind === 'verdict') && !retractedBy && oneLine(words ?? '') === oneLine(text);
  const target = amendments.find(({ id }) => id === text) ?? amendments.find(isStated);
  if (!target && /^([0-9a-f]{7}|study-\d+)$/.test(text))
    throw unmet(
      `There is no amendment ${text}.`,
      suggest(
        text,
        amendments.map(({ id }) => id),
        'amendments',
      ),
    );
  if (!target) return [{ text, before: null }];
  if (target.retractedBy) throw unmet(`${text} is already retracted, by ${target.retractedBy}.`);
  if (target.retracts) throw unmet(`${text} is itself a retraction.`, 'Make the first amendment again instead.');
  const part = { retracts: target.id, before: null };
  return target.trials.length === 0 ? [part] : target.trials.map((trial) => ({ ...part, trial }));
}

function attribute(request: Request<'attribute'>, results: Results): Part[] {
  const time = parseTime(request.gap);
  if (time === null) throw invalid(`"${request.gap}" is not a time.`, TIME_REMEDY);
  // The report shows a gap's start to the minute.
  const holdsIt = ({ from, to }: { from: string; to: string }) =>
    Date.parse(from) - MINUTE < Date.parse(time) && time < to;
  const gapOf = (trial: TrialResult) => trial.time?.gaps.findLast(holdsIt);
  const trial = onlyOne(trialsFor(results, request, (known) => Boolean(gapOf(known)), `has a gap at ${time}`));
  const { from = time, owner = null } = gapOf(trial) ?? {};
  return [{ trial, gap: { from, owner: request.owner }, before: owner ?? 'unattributed' }];
}

function award(request: Request<'award'>, results: Results): Part[] {
  const { criterion, points, estimate = false } = request;
  const judged = results.scoring?.criteria.filter(({ kind }) => kind === 'judged') ?? [];
  const of = judged.find(({ id }) => id === criterion)?.points;
  if (of === undefined) {
    const remedy = suggest(
      criterion,
      judged.map(({ id }) => id),
      'judged criteria',
    );
    throw invalid(`${criterion} is not a "judged" criterion, so its points cannot be awarded.`, remedy);
  }
  if (!(points >= 0 && points <= of)) throw invalid(`${criterion} takes from 0 to ${of} points.`);
  const trial = onlyOne(trialsFor(results, request, ({ score }) => score !== null, 'has a score'));
  const { points: old = null, state } = trial.score?.criteria[criterion] ?? {};
  const before = old === null ? 'unfilled' : `${old}${state === 'estimate' ? ' (estimate)' : ''}`;
  return [{ trial, award: { criterion, points, estimate }, before }];
}

function partsOf(request: AmendRequest, results: Results): Part[] {
  if (request.kind === 'withdraw') return withdraw(request, results);
  if (request.kind === 'attribute') return attribute(request, results);
  if (request.kind === 'award') return award(request, results);
  if (!request.text?.trim()) throw invalid('The text is empty.');
  return request.kind === 'retract' ? retract(request.text, results) : [{ text: request.text, before: null }];
}

const idOf = (request: AmendRequest, at: string | null): string => digestJson([at, request]).slice(0, 7);

/** The amendment that this very request has made already, as when a command that was killed is given again. */
function madeBefore(request: AmendRequest, { amendments }: Results): AmendmentResult | undefined {
  // After another amendment, the same award, attribution or verdict says something new.
  const onlyLast = ['award', 'attribute', 'verdict'].includes(request.kind);
  const candidates = onlyLast ? amendments.slice(-1) : amendments;
  return candidates.find(({ id, at, retractedBy }) => retractedBy === null && id === idOf(request, at));
}

/** Appends a correction to a root. Nothing that was there is changed. */
export async function amendRoot(root: string, request: AmendRequest): Promise<AmendmentResult> {
  const { kind, reason, author = currentUser() } = request;
  if (!reason?.trim() || !author.trim()) throw invalid('An amendment needs an author and a reason.');
  await settleInbox(root, publish);
  const results = readResults(root);
  const earlier = madeBefore(request, results);
  if (earlier) {
    await publishAgain(root);
    return earlier;
  }
  const parts = partsOf(request, results);
  const at = now();
  const id = idOf(request, at);
  const entries = parts.map(({ trial, ...part }) => ({
    type: 'amended' as const,
    ...{ at, cell: trial?.cell, arm: trial?.arm, repeat: trial?.repeat },
    data: { id, kind, author, reason, ...part },
  }));
  await submit(root, entries, publish);
  return readResults(root).amendments.find((amendment) => amendment.id === id) as AmendmentResult;
}
