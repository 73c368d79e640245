import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../../base/shape.js';
import { eventsOfType } from '../../receipts/events.js';
import { ReviewRound } from '../../receipts/review.js';
import type { AttemptState } from '../../receipts/state.js';
import type { Seat, Spec } from '../../spec/types.js';
import { SeatResult } from '../framework/schema.js';
import { seatResult } from '../framework/score.js';

export const RoundResult = Closed({ step: Type.String(), ...ReviewRound.properties });
export type RoundResult = Static<typeof RoundResult>;

/** The round record. It stays out of `metrics`, so that no score can use it. */
export const roundsOf = ({ steps }: AttemptState): RoundResult[] =>
  Object.entries(steps).flatMap(([step, { uses, events }]) =>
    uses === 'review' ? eventsOfType(events, 'round').map(({ type: _type, ...round }) => ({ step, ...round })) : [],
  );

export const Reviewer = Closed({ step: Type.String(), seat: Type.String(), ...SeatResult.properties });

export const reviewersOf = ({ phases }: Spec): Static<typeof Reviewer>[] =>
  phases
    .filter(({ uses }) => uses === 'review')
    .flatMap(({ name, with: { seats } }) =>
      Object.entries(seats as unknown as Record<string, Seat>).map(([seat, given]) => ({
        step: name,
        seat,
        ...seatResult(given),
      })),
    );
