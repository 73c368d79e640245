import { posix } from 'node:path';
import { Type } from '@sinclair/typebox';
import { Ajv } from 'ajv';
import { gradersOf } from '../attempt/attempt.js';
import { isRecord, parseJson } from '../base/json.js';
import { Closed, MapOf, Nullable, OneOf } from '../base/shape.js';
import { type Entry, RECEIPT_DATA } from '../receipts/receipt.js';
import type { AttemptState } from '../receipts/state.js';
import { phasesInUse } from '../spec/resolve.js';
import type { Spec } from '../spec/types.js';
import { type Message, Offer } from './protocol.js';

/* What comes from a worker is checked before it touches the root. */

const OF_GRADING = ['started', 'event', 'finished', 'verdict'] as const;
const OF_WORK = ['opened', 'turn-started', 'turn', 'used', 'worked', 'captured'] as const;
const DIGEST = /^[0-9a-f]{64}$/;

const ajv = new Ajv({ strict: false });
const End = Closed({ end: Type.String() });
const Envelope = Closed({
  type: OneOf([...OF_WORK, ...OF_GRADING]),
  at: Type.String({ pattern: '^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$' }),
  step: Nullable(Type.String()),
  data: Type.Unknown(),
  files: MapOf(Type.String({ pattern: DIGEST.source })),
});

export class BadMessage extends Error {}

function demand(holds: unknown, why: string): asserts holds {
  if (!holds) throw new BadMessage(why);
}

export function validOffer(text: string): Offer | null {
  const offer = parseJson(text);
  return ajv.validate(Offer, offer) ? (offer as Offer) : null;
}

/** Returns the message, if it may come next in this attempt. */
export function validMessage(text: string, state: AttemptState, spec: Spec): Message {
  const message = parseJson(text);
  if (isRecord(message) && ajv.validate(End, message)) return message as Message;
  demand(ajv.validate(Envelope, message), ajv.errorsText(ajv.errors, { dataVar: 'receipt' }));
  const entry = message as Required<Entry>;
  const { type, at, step, files } = entry;
  demand(ajv.validate(RECEIPT_DATA[type], entry.data), ajv.errorsText(ajv.errors, { dataVar: type }));
  demand(!Number.isNaN(Date.parse(at)), `${at} is no time`);
  const steps = [...phasesInUse(spec).map(({ use }) => use), ...gradersOf(spec)].map(({ name }) => name);
  demand(step === null || steps.includes(step), `the study has no step ${step}`);

  for (const path of [...Object.keys(files), ...pathsIn(entry)]) {
    const plain = posix.normalize(path) === path && !/\0|\/$/.test(path);
    demand(plain && path.startsWith(`${state.dir}/`), `${path} is not in ${state.dir}`);
  }
  if (state.captured) {
    const { full, source } = state.captured;
    demand(!(OF_WORK as readonly string[]).includes(type), `${type} comes after the capture`);
    demand(!(full.path in files || source.path in files), 'it would replace a captured diff');
  }
  if (entry.type === 'worked') demand(entry.data.ending.status !== 'hold', 'a worker cannot hold');
  if (entry.type === 'captured') {
    for (const { path, sha256, withheld = sha256 } of [entry.data.full, entry.data.source]) {
      demand(files[path] === sha256 && DIGEST.test(withheld), `it does not bring ${path}`);
    }
  }
  if (entry.type === 'verdict') {
    const { outcome } = entry.data;
    const grounded = state.captured !== null || outcome === 'fault' || outcome === 'withdrawn';
    demand(grounded && outcome !== 'pending', `nothing supports the outcome ${outcome}`);
  }
  return message as Message;
}

/** The paths in a receipt's data that reports link to. */
function pathsIn(entry: Entry): string[] {
  if (entry.type !== 'verdict') return [];
  const { checks, tables = [] } = entry.data;
  return [...Object.values(checks).map(({ dir }) => dir), ...tables.flatMap(({ file }) => file ?? [])];
}
