import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { Prompt } from '../engine/spec/schema/values.js';
import { defineStep, type TrialContext } from '../engine/step/index.js';
import { NUDGE_SAMPLE } from '../engine/supervision/prompts.js';
import { Supervisor } from './supervise.js';
import { checksOf, mayHold, nudgeTemplateKeys, supervisionKeys, supervisionProblems } from './supervision-options.js';
import { soleTurn } from './turns.js';

const { Optional } = Type;

const Options = Closed({
  prompt: Optional(Prompt({ description: "Default: the cell's." })),
  ...supervisionKeys,
  mustChange: Optional(
    Type.Boolean({
      description: 'Whether green checks end the phase only after a change. Default: unless it repeats a prompt.',
    }),
  ),
  templates: Optional(Closed(nudgeTemplateKeys)),
});
type Options = Static<typeof Options>;

const promptOf = ({ text, cell }: TrialContext, options: Options) => text(options.prompt ?? cell.prompt);

export const agent = defineStep<'trial', Options>({
  name: 'agent',
  stage: 'trial',
  options: Options,
  rules: supervisionProblems,
  resumable: true,
  feedbackChecks: checksOf,
  templateData: () => ({ sample: NUDGE_SAMPLE, partials: ['result'] }),
  holds: mayHold,
  run(context, options) {
    const prompt = promptOf(context, options);
    if (options.until === undefined) return soleTurn(context, options, prompt, 'prompt');
    return new Supervisor(context, options, {
      prompt,
      mustChange: options.mustChange ?? true,
      checksFirst: false,
      since: 0,
    }).run();
  },
});
