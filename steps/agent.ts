import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { Prompt } from '../engine/spec/schema/values.js';
import { defineStep, type TrialContext } from '../engine/step/index.js';
import { NUDGE_DATA } from '../engine/supervision/prompts.js';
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

/** For each earlier phase that kept the arm at this same prompt, the checks that it was held to. */
function earlierChecks(context: TrialContext, prompt: string): string[][] {
  const { uses, earlier } = context.phase;
  const alike = earlier.filter((use) => use.uses === uses).map((use) => use.with as Options);
  return alike.filter((options) => options.until && promptOf(context, options) === prompt).map(checksOf);
}

export const agent = defineStep<'trial', Options>({
  name: 'agent',
  stage: 'trial',
  options: Options,
  rules: supervisionProblems,
  resumable: true,
  feedbackChecks: checksOf,
  templateData: () => NUDGE_DATA,
  holds: mayHold,
  run(context, options) {
    const prompt = promptOf(context, options);
    if (options.until === undefined) return soleTurn(context, options, prompt, 'prompt');
    const earlier = earlierChecks(context, prompt);
    const mustChange = options.mustChange ?? earlier.length === 0;
    const checksFirst = !mustChange && earlier.some((held) => checksOf(options).every((check) => held.includes(check)));
    return new Supervisor(context, options, { prompt, mustChange, checksFirst, since: 0 }).run();
  },
});
