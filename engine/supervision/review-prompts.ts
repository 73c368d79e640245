import type { ReviewFinding } from '../receipts/review.js';
import { promptWriter } from './templates.js';

const DIFF_CHARACTERS = 100_000;

const FINDING: ReviewFinding = {
  id: 'F1',
  level: 'must',
  seats: ['seat'],
  file: 'file',
  text: 'text',
  refutation: 'reason',
};

/** What each template may name. */
export const REVIEW_SAMPLES = {
  reviewer: { prompt: 'prompt', diff: 'diff', focus: 'focus', round: 1, refuted: [FINDING] },
  findings: { prompt: 'prompt', round: 1, findings: [FINDING] },
};

/** Words the prompts of a review. */
export const reviewWriters = async (own: { reviewer?: string; findings?: string }) => ({
  reviewer: await promptWriter<typeof REVIEW_SAMPLES.reviewer>('review/reviewer', own.reviewer),
  findings: await promptWriter<typeof REVIEW_SAMPLES.findings>('review/findings', own.findings),
});

/** A patch as a reviewer can read it: without binary data, and not so long that it fills the context. */
export function readableDiff(patch: Buffer): string {
  const text = patch.toString().replace(/^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm, 'Binary file\n');
  if (text === '') return '(Nothing was changed.)';
  if (text.length <= DIFF_CHARACTERS) return text.trimEnd();
  return `${text.slice(0, DIFF_CHARACTERS)}\n(The diff is cut here. "git status" lists all that changed.)`;
}
