import { posix } from 'node:path';
import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, OneOf } from '../../engine/base/shape.js';
import { exactlyOne } from '../../engine/spec/rules/rule.js';
import { Duration, Named, Text, TextList, Timeout } from '../../engine/spec/schema/values.js';
import type { Spec } from '../../engine/spec/types.js';
import type { OptionProblem } from '../../engine/step/define.js';

const { Optional } = Type;

const Probe = Closed({
  file: Optional(Text('A JSON file, relative to $TRIAL_STATE.')),
  run: Optional(Text('A command that prints JSON.')),
  http: Optional(Type.String({ format: 'url', description: 'An address that answers a GET with JSON.' })),
  bearer: Optional(Text('The variable that holds the token for "http", such as TRIAL_TOKEN.')),
  timeout: Optional(Timeout('For one "run" or "http". Default: 10s.')),
  path: Optional(Text('Where the list is in a JSON object, such as data.runs.')),
  id: Optional(Text('The field that names an item. Default: id, else name, else its position.')),
  status: Optional(Text("The field that holds an item's state. Without it, every item is busy.")),
  settled: Optional(TextList('The states in which an item is not working.')),
  blocked: Optional(TextList('The states in which an item waits for help.')),
  unused: Optional(TextList('The settled states that are no sign of work done. Default: idle.')),
  unharvested: Optional(Type.Boolean({ description: 'The items are results that nobody took. They are not busy.' })),
  expect: Optional(MapOf(Type.String(), { description: 'Fields that every item should have, such as its model.' })),
});
export type Probe = Static<typeof Probe>;

export const Options = Closed({
  probes: Named(Probe, { description: 'What to observe. Each yields a JSON list.' }),
  startWithin: Optional(Duration({ description: 'How long to wait for the first sign of work. Default: 10s.' })),
  quietFor: Optional(Duration({ description: 'How long no work must be seen. Default: 2s.' })),
  every: Optional(Timeout('The pause between two looks. Default: 250ms.')),
  retryFor: Optional(Duration({ description: 'How long a probe that fails is tried again. Default: 2s.' })),
  failOn: Optional(
    Type.Array(OneOf(['nothing-dispatched', 'unharvested', 'unexpected-worker']), {
      description: 'The flags that fail the trial, whatever the checks say. Default: none.',
    }),
  ),
});
export type Options = Static<typeof Options>;

export const DEFAULTS = { startWithin: 10, quietFor: 2, every: 0.25, retryFor: 2 };

/** Keys that mean nothing without another. */
const NEEDS = [
  ['bearer', 'http'],
  ['status', 'settled'],
  ['settled', 'status'],
  ['blocked', 'status'],
  ['unused', 'status'],
] as const;

const isSet = (name: string, { env, isolation, arms }: Spec): boolean =>
  name === 'TRIAL_TOKEN' ||
  isolation.secrets.includes(name) ||
  [env, ...Object.values(arms).map((arm) => arm.env ?? {})].some((variables) => Object.hasOwn(variables, name));

function* probeProblems(name: string, probe: Probe, spec: Spec): Iterable<OptionProblem> {
  const path = ['probes', name];
  const at = (key: string, message: string, remedy: string) => ({ path: [...path, key], message, remedy });
  for (const { message, remedy } of exactlyOne(probe, ['file', 'run', 'http'], path)) yield { path, message, remedy };
  for (const [key, needed] of NEEDS) {
    if (key in probe && !(needed in probe)) {
      yield at(key, `The probe ${name} has "${key}" but no "${needed}".`, `Add "${needed}", or remove "${key}".`);
    }
  }
  // Such a file would never be found, and a file that never existed reads as no work.
  if (probe.file !== undefined && /^(\/|~|\.\.(\/|$))|\$/.test(posix.normalize(probe.file))) {
    const remedy = 'Write the part after $TRIAL_STATE/, such as watches.json. For another place, use "run: cat FILE".';
    yield at('file', `The file of the probe ${name} must be a plain path under $TRIAL_STATE.`, remedy);
  }
  if (probe.http?.startsWith('https:')) {
    yield at('http', `The probe ${name} can only use plain http.`, 'For https, use "run" with curl.');
  }
  if (probe.bearer !== undefined && !isSet(probe.bearer, spec)) {
    const remedy = 'Give the bare name of TRIAL_TOKEN, or of a variable in "env" or "isolation.secrets".';
    yield at('bearer', `The bearer of the probe ${name} is no variable of a trial.`, remedy);
  }
  const both = probe.blocked?.find((status) => probe.settled?.includes(status));
  if (both !== undefined) {
    yield at('blocked', `The probe ${name} calls "${both}" both settled and blocked.`, 'Keep it in one list.');
  }
}

export function optionProblems({ probes }: Options, spec: Spec): OptionProblem[] {
  const problems = Object.entries(probes).flatMap(([name, probe]) => [...probeProblems(name, probe, spec)]);
  if (Object.values(probes).some(({ unharvested }) => !unharvested)) return problems;
  const remedy = 'Add a probe that lists watches, workers or runs.';
  return [...problems, { path: ['probes'], message: 'No probe can see work, so every job would seem quiet.', remedy }];
}
