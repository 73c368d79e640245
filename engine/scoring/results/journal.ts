import type { Static } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { eventsOfType } from '../../receipts/events.js';
import type { Pause } from '../../receipts/pauses.js';
import { type AttemptState, armTurnsOf, type TrialState } from '../../receipts/state.js';
import { Text } from './fields.js';

export const JournalEntry = Closed({
  kind: OneOf([
    'no-progress',
    'send-back',
    'nudge',
    'steer',
    'hold',
    'approval',
    'question',
    'answer',
    'stopped',
    'fault',
  ]),
  from: Text,
  to: Nullable(Text, { description: 'Equal to `from` for an instant. Null for a wait that has not ended.' }),
  owner: OneOf(['lead', 'owner', 'infra', 'harness'], { description: 'Whose time or doing it is.' }),
  note: Text,
});
export type JournalEntry = Static<typeof JournalEntry>;

const OUTSIDE_FAULTS = ['rate-limit', 'auth', 'provider', 'empty-turn', 'interrupted'];

const blameFor = (reason = ''): Pick<JournalEntry, 'kind' | 'owner'> => ({
  kind: reason === 'interrupted' ? 'stopped' : 'fault',
  owner: OUTSIDE_FAULTS.includes(reason) ? 'infra' : 'harness',
});

/** What held a trial up and who intervened, over all its attempts, in order of time. */
export function journalOf({ attempts }: Pick<TrialState, 'attempts'>): JournalEntry[] {
  return attempts
    .flatMap((attempt, index) => [
      ...ofTurns(attempt),
      // A pause that was never taken up is the wait for the next attempt.
      ...attempt.pauses.filter(({ fault, to }) => !(fault && to === null && attempts[index + 1])).flatMap(ofPause),
      ...ofRetry(attempt, attempts[index + 1]),
    ])
    .sort((a, b) => Date.parse(a.from) - Date.parse(b.from));
}

/** How often the attempt's agent had to be prompted beyond its phases' own prompts. */
export function interventionsIn(attempt: AttemptState): Record<'nudges' | 'sendBacks' | 'steers', number> {
  const entries = journalOf({ attempts: [attempt] });
  const count = (wanted: JournalEntry['kind']) => entries.filter(({ kind }) => kind === wanted).length;
  return { nudges: count('nudge'), sendBacks: count('send-back'), steers: count('steer') };
}

function ofTurns(attempt: AttemptState): JournalEntry[] {
  const events = Object.values(attempt.steps).flatMap((step) => step.events);
  const checked = eventsOfType(events, 'checked');
  const answeredAtOnce = eventsOfType(events, 'asked').filter(({ held }) => !held);
  const idle = new Map(checked.filter(({ progress, done }) => !progress && !done).map((e) => [e.turn, e.lines]));
  return armTurnsOf(attempt).flatMap(({ turn, kind, step, at, seconds }) => {
    const from = new Date(Date.parse(at) - seconds * 1000).toISOString();
    const entries: JournalEntry[] = [];
    if (kind === 'send-back' || kind === 'nudge') {
      entries.push({ kind, from, to: from, owner: 'lead', note: `Began turn ${turn}, in ${step}.` });
    }
    const asked = answeredAtOnce.find((event) => event.turn === turn);
    if (asked) {
      const note = `It got the study's fixed reply to: ${asked.question}`;
      entries.push({ kind: 'question', from: at, to: at, owner: 'owner', note });
    }
    if (idle.has(turn)) {
      const note = `Turn ${turn}, in ${step}. Substantive lines changed: ${idle.get(turn)}.`;
      entries.push({ kind: 'no-progress', from, to: at, owner: 'lead', note });
    }
    return entries;
  });
}

function ofPause({ from, to, hold, fault, page, approval }: Pause): JournalEntry[] {
  if (fault) {
    const { kind, owner } = blameFor(fault.reason);
    return [{ kind, from, to, owner, note: `Paused (${fault.reason}). ${fault.detail}` }];
  }
  if (!hold) return [{ kind: 'stopped', from, to, owner: 'infra', note: 'The engine was stopped.' }];
  const kind = hold.reason === 'approval' || hold.reason === 'question' ? hold.reason : 'hold';
  const paged = page && (page.problem === null ? 'The page was sent.' : `The page failed. ${page.problem}`);
  const answer = approval && `${approval.declined ? 'Declined' : 'Approved'} by ${approval.author}.`;
  const note = [hold.detail ?? hold.reason, paged, answer].filter(Boolean).join(' ');
  const entries: JournalEntry[] = [{ kind, from, to: approval?.at ?? to, owner: 'owner', note }];
  if (!approval) return entries;
  const { at, author, message, declined } = approval;
  if (message && !declined)
    entries.push({
      kind: kind === 'question' ? 'answer' : 'steer',
      from: at,
      to: at,
      owner: 'owner',
      note: `${author}: ${message}`,
    });
  return [...entries, { kind: 'stopped', from: at, to, owner: 'harness', note: 'Released, and waiting to resume.' }];
}

/** Only a fault earns another attempt. */
function ofRetry({ verdict, lastAt }: AttemptState, next: AttemptState | undefined): JournalEntry[] {
  if (!next) return [];
  const reason = verdict?.reason ?? 'interrupted';
  const note = `Attempt ${next.attempt} followed a fault: ${reason}.`;
  const { kind, owner } = blameFor(reason);
  return [{ kind, from: lastAt, to: next.startedAt, owner, note }];
}
