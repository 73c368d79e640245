import { readFileSync } from 'node:fs';
import { packageFile } from '../base/package.js';
import type { ReviewFinding } from '../receipts/events.js';
import type { Move } from './moves.js';

const shipped = (name: string): string => readFileSync(packageFile('templates', `${name}.hbs`), 'utf8');

/** A prompt is plain text, so nothing is escaped. */
export async function compilePrompt<View>(source: string): Promise<(view: View) => string> {
  const handlebars = (await import('handlebars')).default.create();
  handlebars.registerPartial('result', shipped('nudges/result'));
  const template = handlebars.compile<View>(source, { noEscape: true, preventIndent: true });
  // Left unsaid, a use of an inherited property is refused with a line on the console.
  return (view) => template(view, { allowProtoPropertiesByDefault: false, allowProtoMethodsByDefault: false }).trim();
}

/** Words a prompt with the study's template. The built-in one stands in if there is none, or if it comes out empty. */
export async function promptWriter<View>(name: string, own?: string): Promise<(view: View) => string> {
  const [write, builtIn] = await Promise.all([compilePrompt<View>(own ?? ''), compilePrompt<View>(shipped(name))]);
  return (view) => `${write(view) || builtIn(view)}\n`;
}

export interface CheckView {
  check: string;
  detail: string;
  failing: { id: string; message: string }[];
  output: string;
}

/** What a template may name. Of several checks, the fields of `CheckView` join those that are red. */
export interface NudgeView extends CheckView {
  prompt: string;
  green: boolean;
  red: CheckView[];
  falseClaim: boolean;
  lines: number;
  minLines: number;
  cycles: number;
  idleCycles: number;
}

export interface NudgeTemplates {
  feedback?: string;
  sendBack?: string;
  /** In rising order. The last one repeats. */
  nudges?: string[];
}

const CHECK_SAMPLE: CheckView = {
  check: 'check',
  detail: 'detail',
  failing: [{ id: 'id', message: 'message' }],
  output: 'output',
};

const NUDGE_SAMPLE: NudgeView = {
  ...CHECK_SAMPLE,
  prompt: 'prompt',
  green: false,
  red: [CHECK_SAMPLE],
  falseClaim: true,
  lines: 0,
  minLines: 1,
  cycles: 1,
  idleCycles: 1,
};

/** What the template of a nudge, a send-back or feedback is given. */
export const NUDGE_DATA = { sample: NUDGE_SAMPLE, partials: ['result'] };

const BUILT_IN_NUDGES = 3;

/** Words the prompts of a supervised phase. */
export async function nudgeWriter(own: NudgeTemplates) {
  const feedback = await promptWriter<NudgeView>('nudges/feedback', own.feedback);
  const sendBack = await promptWriter<NudgeView>('nudges/send-back', own.sendBack);
  const nudges = await Promise.all(
    Array.from({ length: own.nudges?.length ?? BUILT_IN_NUDGES }, (_, index) =>
      promptWriter<NudgeView>(`nudges/nudge-${Math.min(index + 1, BUILT_IN_NUDGES)}`, own.nudges?.[index]),
    ),
  );

  return (kind: Extract<Move, { cycles: number }>['kind'], view: NudgeView): string => {
    const nudge = nudges[Math.min(Math.max(view.cycles, 1), nudges.length) - 1];
    return ({ feedback, 'send-back': sendBack, nudge }[kind] ?? sendBack)(view);
  };
}

const DIFF_CHARACTERS = 100_000;
const DIFF_BYTES_READ = 4 * 1024 * 1024;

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
  const text = patch
    .toString('utf8', 0, DIFF_BYTES_READ)
    .replace(/^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm, 'Binary file\n');
  if (text === '') return '(Nothing was changed.)';
  if (text.length <= DIFF_CHARACTERS && patch.length <= DIFF_BYTES_READ) return text.trimEnd();
  return `${text.slice(0, DIFF_CHARACTERS)}\n(The diff is cut here. "git status" lists all that changed.)`;
}
