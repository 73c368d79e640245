import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { Count, Name, Prompt } from '../engine/spec/schema/values.js';
import { suggest } from '../engine/spec/suggest.js';
import type { Cell, Spec } from '../engine/spec/types.js';
import type { OptionProblem } from '../engine/step/define.js';
import { DEFAULT_PATIENCE } from '../engine/supervision/moves.js';
import { PageOption, pageProblems } from './page.js';
import { ClaimOption, claimProblems } from './turns.js';

const { Optional } = Type;
const { minLines, sendBacks, idleCycles } = DEFAULT_PATIENCE;

export const AgentOptions = Closed({
  prompt: Optional(Prompt({ description: "Default: the cell's." })),
  claim: ClaimOption,
  until: Optional(Name({ description: 'A check that the engine runs after each turn. Green ends the phase.' })),
  supervise: Optional(
    Closed({
      minLines: Count('Substantive changed lines that make a turn progress.', { default: minLines }),
      sendBacks: Count('Send-backs in a row before a nudge.', { minimum: 0, default: sendBacks }),
      idleCycles: Count('Cycles in a row with no progress that stall the trial.', { default: idleCycles }),
    }),
  ),
  templates: Optional(
    Closed({
      feedback: Optional(Prompt({ description: 'After progress, while the check is red.' })),
      sendBack: Optional(Prompt({ description: 'After a turn with no progress.' })),
      nudges: Optional(Type.Array(Prompt(), { minItems: 1, description: 'After each idle cycle. The last repeats.' })),
    }),
  ),
  page: PageOption,
});
export type AgentOptions = Static<typeof AgentOptions>;

export function agentProblems(options: AgentOptions, spec: Spec): OptionProblem[] {
  const { until, claim, page } = options;
  const idle = (['supervise', 'templates', 'page'] as const)
    .filter((key) => until === undefined && options[key] !== undefined)
    .map((key) => ({
      path: [key],
      message: `"${key}" would have no effect: with no "until", the phase is one turn.`,
      remedy: 'Name a check in "until", or remove it.',
    }));
  const unfit = until === undefined ? [] : spec.cells.flatMap((cell) => whyNotFeedback(until, cell, spec) ?? []);
  return [...idle, ...unfit.slice(0, 1), ...claimProblems(claim), ...pageProblems(page)];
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
