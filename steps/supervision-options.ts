import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { Count, Either, Name, Prompt } from '../engine/spec/schema/values.js';
import { suggest } from '../engine/spec/suggest.js';
import type { Cell, Spec } from '../engine/spec/types.js';
import type { OptionProblem } from '../engine/step/define.js';
import { DEFAULT_PATIENCE } from '../engine/supervision/moves.js';
import { AskOption, ClaimOption, PageOption, talkProblems } from './turns.js';

const { Optional } = Type;
const { minLines, sendBacks, idleCycles } = DEFAULT_PATIENCE;

/** The options that `agent` and `review` share. */
export const supervisionKeys = {
  claim: ClaimOption,
  until: Optional(
    Either(Name(), Type.Array(Name(), { minItems: 1 }), {
      description: "A check, or a list of checks, that the engine runs on the arm's work until all are green.",
    }),
  ),
  supervise: Optional(
    Closed({
      minLines: Count('Substantive changed lines that make a turn progress.', { default: minLines }),
      sendBacks: Count('Send-backs in a row before a nudge.', { minimum: 0, default: sendBacks }),
      idleCycles: Count('Cycles in a row with no progress that stall the trial.', { default: idleCycles }),
    }),
  ),
  ask: AskOption,
  page: PageOption,
};

export const nudgeTemplateKeys = {
  feedback: Optional(Prompt({ description: 'After progress, while a check is red.' })),
  sendBack: Optional(Prompt({ description: 'After a turn with no progress.' })),
  nudges: Optional(Type.Array(Prompt(), { minItems: 1, description: 'After each idle cycle. The last repeats.' })),
};

const Options = Closed({ ...supervisionKeys, templates: Optional(Closed(nudgeTemplateKeys)) });
export type SupervisionOptions = Static<typeof Options>;

export const checksOf = ({ until = [] }: SupervisionOptions): string[] => [...new Set([until].flat())];

export const mayHold = ({ page, ask }: SupervisionOptions): boolean => page !== undefined || ask === 'hold';

export function supervisionProblems(
  options: SupervisionOptions & { mustChange?: boolean },
  spec: Spec,
): OptionProblem[] {
  const { until, ask, page, supervise, mustChange, templates = {} } = options;
  const nudging = Object.keys(nudgeTemplateKeys).some((key) => key in templates);
  const needingUntil = {
    supervise,
    mustChange,
    templates: nudging || undefined,
    page: ask === 'hold' ? undefined : page,
  };
  const idle = Object.entries(needingUntil)
    .filter(([, value]) => until === undefined && value !== undefined)
    .map(([key]) => ({
      path: [key],
      message: `"${key}" would have no effect: with no "until", the engine holds the agent to no check.`,
      remedy: 'Name a check in "until", or remove it.',
    }));
  const unfit = checksOf(options).flatMap((check) =>
    spec.cells.flatMap((cell) => whyNotFeedback(check, cell, spec) ?? []).slice(0, 1),
  );
  return [...idle, ...unfit, ...talkProblems(options)];
}

/** What a check prints goes to the agent, so it must hold nothing that is kept from the agent to grade it. */
function whyNotFeedback(until: string, cell: Cell, { inputs }: Spec): OptionProblem | null {
  const problem = (message: string, remedy: string) => ({ path: ['until'], message, remedy });
  const another = 'Add a check that runs only what the agent can see, such as the existing tests, and name that.';
  if (!Object.hasOwn(cell.checks, until)) {
    const visible = Object.keys(cell.checks).filter((name) => name !== 'acceptance');
    const remedy = visible.length > 0 ? suggest(until, visible, 'checks') : another;
    return problem(`"until" names ${until}, but the cell ${cell.id} has no such check.`, remedy);
  }
  if (until === 'acceptance' && (cell.oracle !== null || cell.tests?.length || cell.fixtures?.length)) {
    return problem(`"until" cannot be acceptance, which holds the hidden tests of the cell ${cell.id}.`, another);
  }
  const names = (check: string, key: string) => {
    const text = JSON.stringify(cell.checks[check] ?? null);
    return text.includes('TRIAL_INPUTS') && text.includes(key);
  };
  const hidden = Object.keys(inputs).find(
    (key) => !inputs[key]?.expose && names(until, key) && names('acceptance', key),
  );
  if (hidden === undefined) return null;
  const message = `"until" cannot be ${until}: it uses ${hidden}, a hidden input of the acceptance check.`;
  return problem(message, `If that holds no hidden test, give it "expose: true". Otherwise name another check.`);
}
