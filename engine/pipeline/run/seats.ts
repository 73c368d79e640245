import { adapterFor } from '../../agents/registry.js';
import type { Problem } from '../../base/refusal.js';
import { JUDGE_ROLES } from '../../spec/scoring.js';
import type { Spec, StepUse } from '../../spec/types.js';
import type { AnyStep } from '../../step/define.js';

/** What the agents that phases consult lack, such as a CLI or a key. Found later, it would waste the arm's work. */
export async function seatProblems(
  spec: Spec,
  load: (use: StepUse) => Promise<AnyStep | undefined>,
  sandboxed: boolean,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [index, use] of spec.phases.entries()) {
    const { prerequisites } = (await load(use)) ?? {};
    const needs = typeof prerequisites === 'function' ? prerequisites(use.with as never) : prerequisites;
    for (const [name, seat] of Object.entries(needs?.seats ?? {})) {
      const found = await adapterFor(seat).prerequisites(seat, { sandboxed, seconds: spec.limits.time });
      problems.push(...found.map((problem) => ({ ...problem, path: `phases.${index}.with.seats.${name}` })));
    }
  }
  return problems;
}

export async function judgeProblems(spec: Spec, sandboxed: boolean, roles = JUDGE_ROLES): Promise<Problem[]> {
  const found = roles.map(async (role) => {
    const seat = spec.scoring?.judges[role];
    const problems = seat ? await adapterFor(seat).prerequisites(seat, { sandboxed, seconds: spec.limits.time }) : [];
    return problems.map((problem) => ({ ...problem, path: `scoring.judges.${role}` }));
  });
  return (await Promise.all(found)).flat();
}
