import { type Static, Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { eventsOfType } from '../engine/receipts/events.js';
import { Text } from '../engine/spec/schema/values.js';
import { defineStep, hold, ok } from '../engine/step/index.js';
import { ClaimOption, PageOption, soleTurn, talkProblems } from './turns.js';

const Options = Closed({
  note: Type.Optional(Text('Tells the person what to decide.')),
  page: PageOption,
  claim: ClaimOption,
});

export const approval = defineStep<'trial', Static<typeof Options>>({
  name: 'approval',
  stage: 'trial',
  options: Options,
  rules: talkProblems,
  resumable: true,
  holds: true,
  run(context, { note = 'It waits for approval.', page, claim }) {
    const approved = eventsOfType(context.history, 'approved').at(-1);
    if (!approved) return hold('approval', note, { page });
    return approved.message ? soleTurn(context, { claim }, approved.message, 'steer') : ok();
  },
});
