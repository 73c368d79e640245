import { listOf, percent, plural } from '../base/text.js';
import type { Plan } from '../index.js';
import { duration, money, tokens } from '../report/format.js';

function power({ cells, detectableGap, comparisons }: Plan): string {
  if (detectableGap !== null) {
    return `Two arms must differ by about ${percent(detectableGap).replace('%', '')} points of pass rate for this design to detect it.`;
  }
  if (cells.length < 6)
    return `With ${plural(cells.length, 'cell')} no difference can reach p ≤ 0.05. That takes at least six cells.`;
  return `With ${plural(cells.length, 'cell')} and ${plural(comparisons, 'comparison')}, no difference can reach p ≤ 0.05.`;
}

export function describePlan(plan: Plan, sandboxed: boolean): string {
  const { attempts, agentSeconds, judgeQuestions, cost, tokens: tokenCap } = plan.worstCase;
  const caps = [...(cost === null ? [] : [money(cost)]), ...(tokenCap === null ? [] : [`${tokens(tokenCap)} tokens`])];
  const rows = [
    ['Cells', listOf(plan.cells, 12)],
    ['Arms', listOf(plan.arms, 12)],
    [
      'Trials',
      `${plan.trials} (${plural(plan.cells.length, 'cell')} × ${plural(plan.arms.length, 'arm')} × ${plural(plan.repeats, 'repeat')}), if every cell is admitted`,
    ],
    ...(plan.reused > 0 ? [['Reused', `${plan.reused} of them, from earlier roots`]] : []),
    ['Gates', plan.gates.join(', ') || 'none'],
    ['Phases', plan.phases.join(', ') || 'none'],
    ['Sandbox', sandboxed ? 'bubblewrap' : 'none'],
    [
      'Worst case',
      attempts === 0
        ? 'no arm runs an agent'
        : `${plural(attempts, 'attempt')}, ${duration(agentSeconds)} of agent time`,
    ],
    ...(judgeQuestions > 0 ? [['Judges', `up to ${plural(judgeQuestions, 'question')}, before retries`]] : []),
    ['Budget', caps.length > 0 ? `${caps.join(' and ')}, plus the attempts under way when it runs out` : 'no cap'],
    ['Power', power(plan)],
  ];
  return [`Plan for ${plan.study}`, ...rows.map(([label = '', text]) => `  ${label.padEnd(11)}${text}`)].join('\n');
}
