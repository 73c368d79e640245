import { inspect } from 'node:util';
import { isRecord } from './json.js';
import { Refusal } from './refusal.js';
import { choiceOf } from './text.js';

/* What the library's options must be. An option of one name means the same in every function. */

export type Kind = [expected: string, fits: (value: unknown) => boolean];

const isText = (value: unknown) => typeof value === 'string';
const isAbove = (least: number, value: unknown) => Number.isFinite(value) && (value as number) > least;
const isCap = (value: unknown) => value === undefined || value === null || isAbove(0, value);

export const oneOf = (words: readonly string[]): Kind => [choiceOf(words), (value) => words.includes(value as string)];

const KINDS: [names: string, ...Kind][] = [
  ['jobs repeat', 'a whole number, from 1', (value) => Number.isSafeInteger(value) && isAbove(0, value)],
  [
    'count tries maxLines maxFiles',
    'a whole number, from 1',
    (value) => value === Number.POSITIVE_INFINITY || (Number.isSafeInteger(value) && isAbove(0, value)),
  ],
  ['minLines quick strength points', 'a number, from 0', (value) => value === 0 || isAbove(0, value)],
  ['patience', 'a number of seconds above 0', (value) => isAbove(0, value)],
  ['root out worktree', 'a path', (value) => isText(value) && value !== ''],
  ['cell arm name author reason message text gap criterion earlier queue store ref test setup prepare', 'text', isText],
  [
    'cells arms set reuse paths journals instances predictions repos agents instructions skills',
    'a list of texts',
    (value) => Array.isArray(value) && value.every(isText),
  ],
  ['dryRun abandon decline estimate run allowLeaks', 'true or false', (value) => !isText(value)],
  ['onReceipt onNotice onProgress', 'a function', (value) => typeof value === 'function'],
  ['signal', 'an AbortSignal', (value) => value instanceof AbortSignal],
  [
    'budget',
    'a map whose cost and tokens are above 0, or null',
    (value) =>
      isRecord(value) && Object.entries(value).every(([key, cap]) => ['cost', 'tokens'].includes(key) && isCap(cap)),
  ],
  ['mode', ...oneOf(['run', 'admit'])],
  ['diff', ...oneOf(['source', 'full'])],
  ['owner', ...oneOf(['lead', 'owner', 'infra', 'harness'])],
];

const BY_NAME = new Map(
  KINDS.flatMap(([names, ...kind]) => names.split(' ').map((name): [string, Kind] => [name, kind])),
);

/** Refuses options of the wrong kind. `required` names those that must be there, with their kind if it is not above. */
export function checkOptions(options: unknown, required: Record<string, Kind | true> = {}): void {
  if (!isRecord(options))
    throw new Refusal('invalid', [{ message: `The options must be an object, but they are ${inspect(options)}.` }]);
  const problems = Object.keys({ ...required, ...options }).flatMap((name) => {
    const own = required[name];
    const [expected, fits] = (Array.isArray(own) ? own : BY_NAME.get(name)) ?? [];
    const value = options[name];
    if (!fits || (!own && (value === undefined || value === null)) || fits(value)) return [];
    return {
      path: name,
      message: `The option "${name}" must be ${expected}, but it is ${inspect(value, { depth: 1 })}.`,
    };
  });
  if (problems.length > 0) throw new Refusal('invalid', problems);
}
