import type { Move } from './moves.js';
import { compilePrompt, shippedTemplate } from './templates.js';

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

const RED: NudgeView = {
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
const SAMPLES = [RED, { ...RED, green: true, failing: [], falseClaim: false }];

const shipped = (name: string) => shippedTemplate('nudges', name);

/** Words the prompts of a supervised phase. Throws, naming the template, if one of the study's cannot be used. */
export async function nudgeWriter(own: NudgeTemplates) {
  const feedback = await compilePrompt('feedback', own.feedback ?? shipped('feedback'), [RED]);
  const sendBack = await compilePrompt('sendBack', own.sendBack ?? shipped('send-back'), SAMPLES);
  const sources = own.nudges ?? ['nudge-1', 'nudge-2', 'nudge-3'].map(shipped);
  const nudges = await Promise.all(sources.map((source, index) => compilePrompt(`nudges[${index}]`, source, SAMPLES)));

  return (kind: Extract<Move, { cycles: number }>['kind'], view: NudgeView): string => {
    const nudge = nudges[Math.min(Math.max(view.cycles, 1), nudges.length) - 1];
    return ({ feedback, 'send-back': sendBack, nudge }[kind] ?? sendBack)(view);
  };
}
