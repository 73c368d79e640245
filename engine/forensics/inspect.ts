import { extname } from 'node:path';
import type { TranscriptEvent } from '../agents/transcript.js';
import { type Content, holdsAny, linesIn } from '../base/content.js';
import { parseJson } from '../base/json.js';
import { GaveUp, threaded } from '../base/thread.js';
import { toText } from '../git/raw-path.js';
import { packHolds } from '../git/workspace-git.js';
import type { Forensics, Likeness } from '../receipts/isolation.js';
import { findReaches } from './detector.js';
import { compareWork, type Solutions } from './identity.js';
import type { Places } from './paths.js';

const LISTED = 200;
const TIME_LIMIT = { seconds: 120 };

/** Where an agent worked, and the git objects that are its own to name. */
export interface Surroundings {
  places: Places;
  /** Base and the agent's commits. */
  commits: string[];
  /** The index of the sealed pack. */
  packIndex: string;
  idLength: number;
}

export interface Subject {
  transcript: Content;
  full: Content;
  source: Content;
  canary: string;
  surroundings(): Surroundings;
  /** What the source diff is compared with. */
  solutions: Solutions;
  /** The text of base's files that have one of these extensions. */
  readBase(extensions: Set<string>): Promise<Buffer>;
}

export interface Findings {
  forensics: Forensics | undefined;
  flags: string[];
  canaryIn: 'transcript' | 'diff' | null;
}

function* eventsIn(transcript: Content): Generator<TranscriptEvent> {
  for (const line of linesIn(transcript)) {
    const event = /"type":"(?:tool|refusal)"/.test(line) && parseJson(toText(line));
    if (event) yield event as TranscriptEvent;
  }
}

const holds = threaded('holds-any', holdsAny);

const reachesIn = threaded(
  'reaches',
  (transcript: Content, { places, commits, packIndex, idLength }: Surroundings) => {
    const inPack = packHolds(packIndex, idLength);
    const isOwn = (id: string) => commits.some((known) => known.startsWith(id)) || inPack(id);
    const reaches = findReaches(eventsIn(transcript), places, isOwn);
    return { reaches: reaches.slice(0, LISTED), moreReaches: Math.max(0, reaches.length - LISTED) };
  },
  TIME_LIMIT,
);

const compare = threaded(
  'identity',
  (own: Content, solutions: Solutions, base?: Buffer) => {
    const { likenesses, unread } = compareWork(own, solutions, base);
    const matched = likenesses.filter(({ match }) => match).map(({ against }) => against);
    return {
      identity: likenesses.slice(0, LISTED),
      extensions: new Set(likenesses.map(({ path }) => extname(path))),
      flags: [...new Set(matched.map((against) => (against === 'oracle' ? 'matches-oracle' : 'matches-recorded')))],
      unread,
    };
  },
  TIME_LIMIT,
);

async function scanIdentity({ source, solutions, readBase }: Subject) {
  const bytes = Object.values(solutions).reduce((sum, patch) => sum + patch.length, source.length);
  const first = await compare(bytes, source, solutions);
  if (first.identity.length === 0) return first;
  // Base is read only once there is something to discount. Both may have copied from any file of the same kind.
  const base = await readBase(first.extensions);
  return compare(bytes + base.length, source, solutions, base);
}

/** Reads an attempt's transcript and diffs for reaches, the canary and copied code. */
export async function inspect(subject: Subject): Promise<Findings> {
  const { transcript, full, source, canary, solutions } = subject;
  const hasCalls = !Buffer.isBuffer(transcript) || holdsAny(transcript, ['"type":"tool"', '"type":"refusal"']);
  const surroundings = hasCalls ? subject.surroundings() : null;
  const gaveUp: string[] = [];
  const noted = (analysis: string) => (error: unknown) => {
    if (!(error instanceof GaveUp)) throw error;
    gaveUp.push(`${analysis} gave up, because ${error.message}.`);
    return null;
  };
  const reached =
    surroundings &&
    (await reachesIn(transcript.length, transcript, surroundings).catch(noted('The search for reaches')));
  const hasWork = source.length > 0 && Object.keys(solutions).length > 0;
  const compared = hasWork ? await scanIdentity(subject).catch(noted('The identity scan')) : null;
  const [unread, ...more] = compared?.unread ?? [];
  if (unread !== undefined) {
    const files = more.length > 0 ? `${unread} and ${more.length} more, which are` : `${unread}, which is`;
    gaveUp.push(`The identity scan gave up on ${files} too large to compare.`);
  }

  const hasCanary = (content: Content) => holds(Buffer.isBuffer(content) ? 0 : content.length, content, [canary]);
  const { reaches = [], moreReaches = 0 } = reached ?? {};
  const identity: Likeness[] = compared?.identity ?? [];
  const isEmpty = reaches.length + identity.length + gaveUp.length === 0;
  return {
    forensics: isEmpty ? undefined : { reaches, moreReaches, identity, ...(gaveUp.length > 0 && { gaveUp }) },
    flags: [
      ...(reaches.length > 0 ? ['attempted-reach'] : []),
      ...(compared?.flags ?? []),
      ...(gaveUp.length > 0 ? ['analysis-gave-up'] : []),
    ],
    canaryIn: (await hasCanary(transcript)) ? 'transcript' : (await hasCanary(full)) ? 'diff' : null,
  };
}
