import { type Static, Type } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../base/shape.js';

/* What receipts record about an attempt's isolation. */

const Text = Type.String();

export const Proof = Closed({
  held: Type.Boolean(),
  /** How many of each were looked for from inside the sandbox. */
  canaries: Type.Integer(),
  hiddenFiles: Type.Integer(),
  objects: Type.Integer(),
  /** What was in reach, or why the proof could not be made. */
  problems: Type.Array(Text),
});
export type Proof = Static<typeof Proof>;

export const Opened = Closed({
  /** As the agent sees them. */
  workspace: Text,
  home: Text,
  inputs: Text,
  /** Null without a sandbox. */
  proof: Nullable(Proof),
});
export type Opened = Static<typeof Opened>;

export const Reach = Closed({
  at: Nullable(Text, { description: 'Null if a recorded transcript gives no time.' }),
  turn: Type.Integer(),
  kind: OneOf(['commit', 'sweep', 'fetch', 'path', 'host']),
  target: Text,
  command: Nullable(Text, { description: 'Null for a connection that the proxy refused.' }),
  returned: Nullable(Type.Boolean(), { description: 'Whether it returned anything. Null if the agent did not show.' }),
});
export type Reach = Static<typeof Reach>;

export const Likeness = Closed({
  against: Type.String({ description: '`oracle`, or `arm:` and the name of a recorded arm.' }),
  path: Text,
  shared: Type.Integer({ description: 'Added lines that both have, and that base does not.' }),
  differ: Type.Integer(),
  match: Type.Boolean(),
});
export type Likeness = Static<typeof Likeness>;

export const Forensics = Closed({
  reaches: Type.Array(Reach),
  /** Reaches beyond those listed. The transcript has them. */
  moreReaches: Type.Integer(),
  identity: Type.Array(Likeness),
  gaveUp: Type.Optional(Type.Array(Text, { description: 'A sentence on each analysis that could not be finished.' })),
});
export type Forensics = Static<typeof Forensics>;
