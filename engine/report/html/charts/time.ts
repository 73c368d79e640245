import { oneLine, plural } from '../../../base/text.js';
import type { TimeUse } from '../../../scoring/framework/schema.js';
import type { Results } from '../../../scoring/results/schema.js';
import { OWNERS } from '../../../spec/sheets/types.js';
import { hours, metricValue, moment } from '../../format.js';
import { trialColumn } from '../../tables/trials.js';
import type { Links } from '../links.js';
import { html, type Markup } from '../markup.js';
import { axis, bar, figure, key, row, rules, stripes, ticksTo } from './parts.js';

const MAX_LINES = 20;
const UNATTRIBUTED = 'unattributed';
const UNITS = [
  [3600, 'h'],
  [60, 'm'],
  [1, 's'],
] as const;

/** Runs of commits and the gaps between them, in seconds from the first commit. */
function spansOf({ activity, gaps }: TimeUse) {
  const spans = [
    ...gaps.map((gap) => {
      const kind = gap.owner ?? UNATTRIBUTED;
      return { ...gap, kind, what: `Gap, ${kind}${gap.note && `: ${oneLine(gap.note, 200)}`}` };
    }),
    ...activity.map((run) => ({ ...run, kind: 'active', what: plural(run.commits, 'commit') })),
  ];
  const first = Math.min(...spans.map(({ from }) => Date.parse(from)));
  return spans.map(({ from, seconds, kind, what }) => {
    const start = (Date.parse(from) - first) / 1000;
    return { kind, start, end: start + seconds, tip: `${what} (${hours(seconds)} from ${moment(from)})` };
  });
}

export function timeChart(results: Results, links: Links): Markup | null {
  const all = results.trials
    .map((trial) => ({ trial, spans: trial.time ? spansOf(trial.time) : [] }))
    .filter(({ spans }) => spans.some(({ end }) => end > 0));
  const lines = all.slice(0, MAX_LINES);
  if (lines.length === 0) return null;

  const spans = lines.flatMap((line) => line.spans);
  const longest = Math.max(...spans.map(({ end }) => end));
  const [unit, suffix] = UNITS.find(([seconds]) => longest >= 4 * seconds) ?? UNITS[2];
  const ticks = ticksTo(longest / unit).filter((tick) => tick * unit <= longest);
  const shareOf = (tick: number) => (tick * unit) / longest;
  const [, nameOf] = trialColumn(results);
  const rows = lines.map(({ trial, spans: own }) =>
    row(
      links.entry(nameOf({ trial })),
      [
        rules(ticks.map(shareOf)),
        own.map(({ kind, start, end, tip }) => bar(kind, start / longest, end / longest, tip)),
      ],
      html`<b>${metricValue('activeTime', trial.metrics.activeTime ?? null)}</b> <small>active${trial.estimates.includes('activeTime') && ', estimate'}</small>`,
    ),
  );
  const owners = [...OWNERS, UNATTRIBUTED].filter((owner) => spans.some(({ kind }) => kind === owner));
  return figure(
    'time',
    [
      stripes('stall-stripes'),
      rows,
      axis(ticks.map((tick) => [shareOf(tick), `${Number(tick.toPrecision(3))}${suffix}`])),
    ],
    [
      key('active', 'Active'),
      owners.map((owner) => key(owner, `Gap: ${owner}`)),
      html`<span>Time runs from each first commit.${all.length > lines.length && ` The first ${lines.length} of ${all.length} trials are drawn.`}</span>`,
    ],
  );
}
