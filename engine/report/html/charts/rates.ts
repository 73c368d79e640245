import { armsOf, type NamedArm } from '../../../scoring/results/arms.js';
import type { Results } from '../../../scoring/results/schema.js';
import { percent, range } from '../../format.js';
import { hasTrialsOutside, share } from '../../tables/arms.js';
import { across, html, type Markup } from '../markup.js';
import { armName, axis, bar, figure, key, QUARTERS, row, rules } from './parts.js';

const isControl = (arm: NamedArm) => arm.kind === 'control';

function rateRow(arm: NamedArm): Markup {
  const { rate, interval, bounds } = arm;
  const drawing = [
    rules(QUARTERS),
    interval && bar('interval', ...interval),
    bounds && hasTrialsOutside(arm) && bar('open', ...bounds),
    rate !== null && html`<circle class="dot" cx="${across(rate)}" cy="50%" r="6"/>`,
  ];
  const value = html`<b>${share(rate)}</b>${interval && html` <small>${range(interval, percent)}</small>`}`;
  return row(armName(arm), drawing, value, isControl(arm) ? 'control' : '');
}

/** The highest rate first, and the controls last. */
export function ratesChart(results: Results): Markup | null {
  const arms = armsOf(results).sort(
    (a, b) => Number(isControl(a)) - Number(isControl(b)) || (b.rate ?? -1) - (a.rate ?? -1),
  );
  if (arms.every(({ rate }) => rate === null)) return null;
  return figure(
    'rates',
    [arms.map(rateRow), axis(QUARTERS.map((tick) => [tick, percent(tick)]))],
    [key('dot', 'Pass rate'), key('interval', '95% interval'), arms.some(hasTrialsOutside) && key('open', 'Bounds')],
  );
}
