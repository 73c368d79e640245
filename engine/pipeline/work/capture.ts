import { type Captured, type Diffs, PatchError } from '../../git/baseline.js';
import type { Capture } from '../../receipts/data.js';
import type { Attempt } from '../bench/attempt.js';
import { protectionOf, type Site } from '../bench/site.js';

export const PATHS_IN_RECEIPT = 200;
const NO_CHANGE: Diffs = { full: Buffer.alloc(0), source: Buffer.alloc(0), changed: [], protected: [] };

type Work = Diffs & Partial<Captured> & Pick<Capture, 'unappliable' | 'foreign'>;

/** Saves an attempt's diffs and commits, and writes its `captured` receipt. */
export function recordCapture(attempt: Attempt, work: Work): void {
  const { redactor } = attempt.bench;
  const evidence = attempt.evidence();
  const { commits = [], bundle, notes = [] } = work;
  // A binary patch hides a secret from the redactor, so of those only the headers are shown.
  const shown = (patch: Buffer) =>
    redactor.bytes(
      Buffer.from(
        patch.toString('latin1').replace(/^GIT binary patch\n[\s\S]*?(?=^diff --git |(?![\s\S]))/gm, ''),
        'latin1',
      ),
    );
  const keep = (name: string, patch: Buffer) =>
    work.holdsSecret ? evidence.withhold(name, patch, shown(patch)) : evidence.write(name, patch);

  const files = { full: keep('full.diff', work.full), source: keep('source.diff', work.source) };
  if (bundle && work.bundleHoldsSecret) {
    const { withheld } = evidence.withhold(
      'commits.txt',
      bundle,
      'The commits hold a secret, and lie outside the root.\n',
    );
    notes.push(`The commits hold a secret. Their bundle is in the work folder, as withheld/${withheld}.`);
  } else if (bundle) evidence.write('commits.bundle', bundle);
  if (work.changed.length > PATHS_IN_RECEIPT) {
    notes.push(`Only the first ${PATHS_IN_RECEIPT} of ${work.changed.length} changed paths are listed.`);
  }
  const data: Capture = {
    ...files,
    empty: work.full.length === 0 && work.unappliable === undefined,
    changed: work.changed.slice(0, PATHS_IN_RECEIPT),
    protected: work.protected.slice(0, PATHS_IN_RECEIPT),
    commits,
    notes,
    unappliable: work.unappliable,
    foreign: work.foreign?.length ? work.foreign : undefined,
  };
  attempt.emit({ type: 'captured', data: redactor.json(data), files: evidence.take() });
}

/** The work of a control or a recorded arm: a patch that admission put in the store. */
export async function adoptRecorded({ bench, arm, job }: Attempt, site: Site): Promise<Work> {
  const { oracle, recorded, hidden } = job.prepared;
  const work = arm.agent === 'oracle' ? oracle && { ...oracle, commits: [] } : recorded[job.arm];
  if (!work) return arm.agent === 'noop' ? NO_CHANGE : { ...NO_CHANGE, notes: ['The arm has no work for this cell.'] };
  const patch = bench.store.read(work.patch);
  try {
    return { ...(await site.baseline.adopt(patch, protectionOf(site.cell, hidden))), commits: work.commits };
  } catch (error) {
    if (!(error instanceof PatchError)) throw error;
    return { ...NO_CHANGE, full: patch, unappliable: error.message };
  }
}
