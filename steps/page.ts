import { posix } from 'node:path';
import { Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import type { Page } from '../engine/receipts/data.js';
import { Text } from '../engine/spec/schema/values.js';
import type { Spec } from '../engine/spec/types.js';
import type { OptionProblem } from '../engine/step/define.js';

export const PageOption = Type.Optional(
  Closed(
    {
      run: Type.Optional(Text('A command for the host, outside the sandbox. It gets the hold as JSON on stdin.')),
      url: Type.Optional(Type.String({ format: 'url', description: 'Gets the hold as JSON, by POST.' })),
    },
    { description: 'How to tell a person that a trial is held: "run" or "url".' },
  ),
);

export function pageProblems(page: Page | undefined, { inputs }: Spec): OptionProblem[] {
  if (!page) return [];
  if ((page.run === undefined) === (page.url === undefined)) {
    return [{ path: ['page'], message: '"page" must have exactly one of "run" and "url".', remedy: 'Keep one.' }];
  }
  // A page that cannot be sent would show only when nobody comes.
  const script = /^\s*(?:\w+ +)?(\.\/[^\s;|&<>]+)/.exec(page.run ?? '')?.[1];
  if (!script || Object.keys(inputs).some((key) => `${posix.normalize(script)}/`.startsWith(`${key}/`))) return [];
  const message = `The page runs ${script}, which is not in "inputs".`;
  return [{ path: ['page', 'run'], message, remedy: 'List it in "inputs", and run "fairtrial pin" on the study.' }];
}
