import { Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { Prompt } from '../engine/spec/schema/values.js';
import type { InputFile } from '../engine/spec/types.js';
import { defineStep } from '../engine/step/index.js';

export const agent = defineStep({
  name: 'agent',
  stage: 'trial',
  options: Closed({ prompt: Type.Optional(Prompt()) }),
  resumable: true,
  async run({ agent, cell, text }, { prompt }: { prompt?: string | InputFile }) {
    const turn = agent.turns.at(-1) ?? (await agent.turn(text(prompt ?? cell.prompt)));
    return turn.ending;
  },
});
