import { listOf, percent, plural } from '../base/text.js';
import type { Plan } from '../index.js';
import { duration, money, points, tokens } from '../report/format.js';
import { tableOf } from '../report/table.js';
import { plainTable } from '../report/terminal.js';
import type { Forecast } from '../run/forecast.js';

function power({ cells, detectableGap, comparisons }: Plan): string {
  if (detectableGap !== null) {
    return `Two arms must differ by about ${percent(detectableGap).replace('%', '')} points of pass rate for this design to detect it.`;
  }
  if (cells.length < 6)
    return `With ${plural(cells.length, 'cell')} no difference can reach p ≤ 0.05. That takes at least six cells.`;
  return `With ${plural(cells.length, 'cell')} and ${plural(comparisons, 'comparison')}, no difference can reach p ≤ 0.05.`;
}

function costLines({ trialCosts, cost }: Forecast): string[] {
  const arms = Object.entries(trialCosts);
  const unknown = arms.filter(([, { cost }]) => cost === null).map(([arm]) => arm);
  const each = arms.flatMap(([arm, { cost, measured }]) =>
    cost === null ? [] : `${money(cost)} with ${arm} (${measured > 0 ? `the mean of ${measured} reused` : 'assumed'})`,
  );
  const assumes = arms.some(([, { cost, measured }]) => cost !== null && measured === 0);
  return [
    cost === null
      ? `unknown, since there is no price for ${listOf(unknown)}`
      : `about ${money(cost)} if every trial runs, before retries, reviewers and judges`,
    ...(each.length > 0 ? [`A trial costs ${listOf(each)}.`] : []),
    ...(assumes ? ['An assumed trial reads 1M tokens, 90% of them cached, and writes 15k.'] : []),
    ...(assumes || cost === null ? ['To measure it, run a few cells and pass their root with --reuse.'] : []),
  ];
}

const chance = (share: number) => (share < 0.005 ? '<1%' : share >= 0.995 ? '>99%' : `${Math.round(share * 100)}%`);

function decisionLines({ cells, worstCase, forecast }: Plan): string[] {
  if (!forecast?.decision) return [];
  const { baseline, challengers, chances, enough } = forecast.decision;
  const table = tableOf(chances, [
    ['True gap', ({ gap }) => `${points(gap)} points`],
    ['Adopt', ({ adopt }) => chance(adopt)],
    ['Keep', ({ keep }) => chance(keep)],
    ['Open', ({ open }) => chance(open)],
    ['Mean cells', ({ cells }) => cells.toFixed(0)],
    ['Mean cost', ({ cost }) => money(cost)],
  ]);
  const budget = worstCase.cost ?? Number.POSITIVE_INFINITY;
  const whole = forecast.cost ?? 0;
  const worthy = enough.gap === 0 ? `as good as ${baseline}` : `${points(enough.gap).slice(1)} points better`;
  return [
    `simulated, for ${challengers.length > 1 ? 'each challenger' : challengers[0]} against ${baseline}, if any saving is real`,
    ...(table ? plainTable(table) : []),
    ...(enough.cells > cells.length
      ? [`To adopt an arm that is ${worthy} four times in five takes about ${enough.cells} cells.`]
      : []),
    ...(budget < whole
      ? [
          `The budget pays for about ${percent(Number((budget / whole).toFixed(2)))} of the trials. A run that needs more stays open.`,
        ]
      : []),
  ];
}

export function describePlan(plan: Plan, sandbox: string | null): string {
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
    ['Sandbox', sandbox ?? 'none'],
    [
      'Worst case',
      attempts === 0
        ? 'no arm runs an agent'
        : `${plural(attempts, 'attempt')}, ${duration(agentSeconds)} of agent time`,
    ],
    ...(judgeQuestions > 0 ? [['Judges', `up to ${plural(judgeQuestions, 'question')}, before retries`]] : []),
    ['Budget', caps.length > 0 ? `${caps.join(' and ')}, plus the attempts under way when it runs out` : 'no cap'],
    ...(plan.forecast && attempts > 0 ? [['Cost', ...costLines(plan.forecast)]] : []),
    plan.forecast?.decision ? ['Decision', ...decisionLines(plan)] : ['Power', power(plan)],
  ];
  const lines = rows.flatMap(([label = '', ...texts]) =>
    texts.map((text, index) => `  ${(index === 0 ? label : '').padEnd(11)}${text}`),
  );
  return [`Plan for ${plan.study}`, ...lines].join('\n');
}
