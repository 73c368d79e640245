import { defineStep } from '../engine/step/index.js';
import { NUDGE_SAMPLE } from '../engine/supervision/prompts.js';
import { AgentOptions, agentProblems } from './agent-options.js';
import { Supervisor } from './supervise.js';
import { soleTurn } from './turns.js';

export const agent = defineStep<'trial', AgentOptions>({
  name: 'agent',
  stage: 'trial',
  options: AgentOptions,
  rules: agentProblems,
  resumable: true,
  feedbackChecks: ({ until }) => (until === undefined ? [] : [until]),
  templateData: () => ({ sample: NUDGE_SAMPLE, partials: ['result'] }),
  holds: ({ page }) => page !== undefined,
  run(context, options) {
    const prompt = context.text(options.prompt ?? context.cell.prompt);
    if (options.until === undefined) return soleTurn(context, prompt, 'prompt', options.claim);
    return new Supervisor(context, options, options.until, prompt).run();
  },
});
