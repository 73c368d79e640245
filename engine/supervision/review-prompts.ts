import type { ReviewFinding } from '../receipts/review.js';
import { compilePrompt, shippedTemplate } from './templates.js';

const DIFF_CHARACTERS = 100_000;

const FINDING: ReviewFinding = { id: 'F1', level: 'must', seats: [], file: 'file', text: 'text', refutation: 'reason' };
const FOR_REVIEWER = { prompt: 'prompt', diff: 'diff', focus: 'focus', round: 1, refuted: [FINDING] };
const FOR_ARM = { prompt: 'prompt', round: 1, findings: [FINDING] };

/** Words the prompts of a review. Throws, naming the template, if one of the study's cannot be used. */
export async function reviewWriters(own: { reviewer?: string; findings?: string }) {
  const compile = <View>(key: keyof typeof own, sample: View) =>
    compilePrompt(key, own[key] ?? shippedTemplate('review', key), [sample]);
  return { reviewer: await compile('reviewer', FOR_REVIEWER), findings: await compile('findings', FOR_ARM) };
}

/** A patch as a reviewer can read it: without binary data, and not so long that it fills the context. */
export function readableDiff(patch: Buffer): string {
  const text = patch.toString().replace(/^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm, 'Binary file\n');
  if (text === '') return '(Nothing was changed.)';
  if (text.length <= DIFF_CHARACTERS) return text.trimEnd();
  return `${text.slice(0, DIFF_CHARACTERS)}\n(The diff is cut here. "git status" lists all that changed.)`;
}
