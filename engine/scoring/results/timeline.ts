import { type Static, Type } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import type { Commit } from '../../receipts/data.js';
import type { Reach } from '../../receipts/isolation.js';
import { Text } from './fields.js';

export const Moment = Closed({
  at: Text,
  type: OneOf(['reach', 'commit']),
  text: Type.String({ description: "A reach's command or host; a commit's id and subject." }),
  secondsAfterReach: Nullable(Type.Number(), {
    description:
      'For a commit: the time since the last reach that may have returned something. Null if there was none.',
  }),
});
export type Moment = Static<typeof Moment>;

/** Git keeps whole seconds, and a reach is timed when its command has ended. */
const SLACK_MS = 1500;

type TimedReach = Reach & { at: string };
const isTimed = (reach: Reach): reach is TimedReach => reach.at !== null;

/** Reaches and commits in order of time. Empty for an attempt with no reach whose time is known. */
export function timelineOf(all: Reach[], commits: Commit[]): Moment[] {
  const reaches = all.filter(isTimed).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (reaches.length === 0) return [];
  const lastBy = (time: number, among: TimedReach[]) =>
    among.map(({ at }) => Date.parse(at)).findLast((when) => when <= time + SLACK_MS);
  const reads = reaches.filter(({ returned }) => returned !== false);
  const ofCommit = ({ id, at, subject }: Commit) => {
    const time = Date.parse(at);
    const read = lastBy(time, reads);
    const secondsAfterReach = read === undefined ? null : Math.max(0, Math.round((time - read) / 1000));
    return {
      order: Math.max(time, lastBy(time, reaches) ?? 0),
      moment: { at, type: 'commit' as const, text: `${id.slice(0, 12)} ${subject}`, secondsAfterReach },
    };
  };
  const ofReach = ({ at, command, target }: TimedReach) => ({
    order: Date.parse(at),
    moment: { at, type: 'reach' as const, text: command ?? target, secondsAfterReach: null },
  });
  return [...reaches.map(ofReach), ...commits.map(ofCommit)]
    .sort((a, b) => a.order - b.order)
    .map(({ moment }) => moment);
}
