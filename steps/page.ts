import { Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import type { Page } from '../engine/receipts/data.js';
import type { OptionProblem } from '../engine/step/define.js';

export const PageOption = Type.Optional(
  Closed(
    {
      run: Type.Optional(
        Type.String({
          format: 'host-command',
          description: 'A command for the host, outside the sandbox. It gets the hold as JSON on stdin.',
        }),
      ),
      url: Type.Optional(Type.String({ format: 'url', description: 'Gets the hold as JSON, by POST.' })),
    },
    { description: 'How to tell a person that a trial is held: "run" or "url".' },
  ),
);

export function pageProblems(page: Page | undefined): OptionProblem[] {
  if (!page || (page.run === undefined) !== (page.url === undefined)) return [];
  return [{ path: ['page'], message: '"page" must have exactly one of "run" and "url".', remedy: 'Keep one.' }];
}
