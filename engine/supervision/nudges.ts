import type { Move } from './moves.js';
import { promptWriter } from './templates.js';

/** What a template may name. */
export interface NudgeView {
  prompt: string;
  check: string;
  green: boolean;
  detail: string;
  failing: { id: string; message: string }[];
  output: string;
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

export const NUDGE_SAMPLE: NudgeView = {
  prompt: 'prompt',
  check: 'check',
  green: false,
  detail: 'detail',
  failing: [{ id: 'id', message: 'message' }],
  output: 'output',
  falseClaim: true,
  lines: 0,
  minLines: 1,
  cycles: 1,
  idleCycles: 1,
};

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
