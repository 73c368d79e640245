import type { AnyStep } from '../engine/step/index.js';
import { agent } from './agent.js';
import { approval } from './approval.js';
import { awaitQuiescence } from './await-quiescence.js';
import { blindPrompt } from './blind-prompt.js';
import { fairPrompt } from './fair-prompt.js';
import { greenWithOracle } from './green-with-oracle.js';
import { redAtBase } from './red-at-base.js';
import { review } from './review.js';
import { run } from './run.js';
import { strongTests } from './strong-tests.js';

const STEPS: AnyStep[] = [
  redAtBase,
  greenWithOracle,
  blindPrompt,
  fairPrompt,
  strongTests,
  agent,
  review,
  approval,
  awaitQuiescence,
  run,
];

export const builtInSteps: Record<string, AnyStep> = Object.fromEntries(STEPS.map((step) => [step.name, step]));
