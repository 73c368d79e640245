import { Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { Prompt } from '../engine/spec/schema/values.js';
import type { InputFile } from '../engine/spec/types.js';
import { defineStep } from '../engine/step/index.js';
import { ClaimOption, claimProblems, noteClaim } from './turns.js';

export const agent = defineStep({
  name: 'agent',
  stage: 'trial',
  options: Closed({ prompt: Type.Optional(Prompt()), claim: ClaimOption }),
  rules: ({ claim }: { claim?: string }) => claimProblems(claim),
  resumable: true,
  async run(context, { prompt, claim }: { prompt?: string | InputFile; claim?: string }) {
    const { agent, cell, text } = context;
    const turn = agent.turns.at(-1) ?? (await agent.turn(text(prompt ?? cell.prompt)));
    noteClaim(context, turn, claim);
    return turn.ending;
  },
});
