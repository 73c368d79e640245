import { listOf, oneLine, plural } from '../../base/text.js';
import type { Results } from '../../scoring/results/schema.js';
import type { Moment } from '../../scoring/results/timeline.js';
import { sum } from '../../scoring/statistics/rates.js';
import { duration, UNKNOWN } from '../format.js';
import { link, type Table, tableOf } from '../table.js';
import { nameColumn, nameOf } from './trials.js';

const toTheSecond = (iso: string): string => `${new Date(iso).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

function networkOf({ network }: Results['isolation']): string {
  if (network === null) return 'only the hosts that each agent needs';
  if (network === 'host') return "this machine's whole network";
  return network === 'none' || network.length === 0 ? 'no network' : `only ${listOf(network, 10)}`;
}

/** Sentences on how the agents were confined. None if no agent ran. */
export function isolationSummary({ isolation, trials, cells }: Results): string[] {
  const { held, failed } = isolation.proofs;
  if (failed === 0 && trials.every(({ turns }) => turns === 0)) return [];
  const reaches = sum(trials.map((trial) => trial.reaches.length + trial.moreReaches));
  const commit = cells.some(({ oracle }) => oracle !== null) ? " and the oracle's commit" : '';
  const proved = `From inside the sandbox, secrets planted outside it${commit} were shown to be out of reach before ${held} of ${plural(held + failed, 'attempt')}.`;
  return [
    isolation.sandboxed
      ? `Agents ran in a sandbox, with ${networkOf(isolation)}.`
      : 'Not every agent ran in a sandbox.',
    ...(held + failed > 0 ? [proved] : []),
    `The detector found ${reaches === 0 ? 'no attempted reach' : plural(reaches, 'attempted reach')}.`,
    "It reads the tool calls that an agent shows and the proxy's refusals. It cannot see what a script does once started, or what a model remembers.",
  ];
}

export const reachesTable = (results: Results): Table | null =>
  tableOf(
    results.trials.flatMap((trial) => trial.reaches.map((reach) => ({ trial, reach }))),
    [
      ['Trial', ({ trial, reach }) => link(nameOf(results, trial), trial.attempts[reach.attempt - 1]?.dir ?? null)],
      ['Time', ({ reach }) => (reach.at === null ? UNKNOWN : toTheSecond(reach.at))],
      ['Reach', ({ reach }) => `${reach.kind}: ${oneLine(reach.target, 120)}`],
      ['Command', ({ reach }) => oneLine(reach.command ?? '', 200)],
      ['Returned anything', ({ reach: { returned } }) => (returned === null ? UNKNOWN : returned ? 'yes' : 'no')],
    ],
  );

function eventOf({ type, secondsAfterReach: seconds }: Moment): string {
  if (type === 'reach') return 'reached';
  if (seconds === null) return 'committed';
  return `committed ${seconds < 120 ? plural(seconds, 'second') : duration(seconds)} after reading`;
}

/** Only trials in which a commit followed a reach. The reaches table has the rest. */
export const timelineTable = (results: Results): Table | null =>
  tableOf(
    results.trials
      .filter(({ timeline }) => timeline.some(({ secondsAfterReach }) => secondsAfterReach !== null))
      .flatMap((trial) => trial.timeline.map((moment) => ({ trial, moment }))),
    [
      nameColumn(results),
      ['Time', ({ moment }) => toTheSecond(moment.at)],
      ['Event', ({ moment }) => eventOf(moment)],
      ['What', ({ moment }) => oneLine(moment.text, 200)],
    ],
  );

export const identityTable = (results: Results): Table | null =>
  tableOf(
    results.trials.flatMap((trial) =>
      trial.identity.filter(({ match }) => match).map((likeness) => ({ trial, ...likeness })),
    ),
    [
      nameColumn(results),
      ['File', ({ path }) => path],
      ['Compared with', ({ against }) => against.replace(/^arm:/, 'the recorded arm ')],
      ['Added lines in common', ({ shared }) => String(shared)],
      ['Finding', ({ differ }) => `${plural(differ, 'line')} ${differ === 1 ? 'differs' : 'differ'}`],
    ],
  );
