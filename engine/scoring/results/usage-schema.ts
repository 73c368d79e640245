import type { Static } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';
import { Usage } from '../../receipts/data.js';
import { amount, flag } from './fields.js';

export const Metering = Closed({
  partial: flag('More was used than a figure in `usage` shows.'),
  tokensKnown: flag('Every turn reported all its tokens.'),
  costKnown: flag('Every turn has its whole cost.'),
  costSource: Nullable(OneOf(['agent', 'cli', 'price', 'mixed'])),
  byModel: MapOf(Usage),
  cachedShare: amount('Of the tokens that the model read, the share that came from the cache.'),
  contextTokens: amount('How full the context was after the last turn. It is not usage.'),
});
export type Metering = Static<typeof Metering>;

export const metered = { usage: Nullable(Usage), metering: Metering };

export const Oversight = Nullable(Closed(metered), {
  description: "What reviewers and judges used, apart from the arm's usage. Null if there were none.",
});
