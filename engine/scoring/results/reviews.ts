import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../../base/shape.js';
import { eventsOfType } from '../../receipts/events.js';
import { ReviewRound } from '../../receipts/review.js';
import type { AttemptState } from '../../receipts/state.js';

export const RoundResult = Closed({ step: Type.String(), ...ReviewRound.properties });
export type RoundResult = Static<typeof RoundResult>;

/** The round record. It stays out of `metrics`, so that no score can use it. */
export const roundsOf = ({ steps }: AttemptState): RoundResult[] =>
  Object.entries(steps).flatMap(([step, { uses, events }]) =>
    uses === 'review' ? eventsOfType(events, 'round').map(({ type: _type, ...round }) => ({ step, ...round })) : [],
  );
