import { type Static, Type } from '@sinclair/typebox';
import { Closed, Nullable, OneOf } from '../../base/shape.js';
import { Toolchain } from '../../receipts/data.js';
import { RECEIPT_DATA } from '../../receipts/receipt.js';
import { Amount, Count, flag, Text, texts } from './fields.js';
import { ReusedRun } from './reused.js';
import { WorkerResult } from './workers.js';

const Sitting = Closed({
  at: Text,
  toolchain: Toolchain,
  sandboxed: Type.Boolean(),
  jobs: Count,
  queued: flag('Its attempts went to workers.'),
});

export const RunFacts = Closed({
  id: Text,
  mode: OneOf(['run', 'admit']),
  file: Text,
  overrides: texts('The `--set` arguments.'),
  omitted: Closed({
    cells: texts('Cells of the study that `--cell` left out.'),
    arms: texts('Arms of the study that `--arm` left out.'),
  }),
  repeats: Count,
  startedAt: Text,
  endedAt: Nullable(Text, { description: 'Null while the run is under way, and after it was killed.' }),
  sittings: Type.Array(Sitting, { description: 'The start, then each resume.' }),
  workers: Type.Array(WorkerResult, { description: 'Those that took attempts from a queue.' }),
  reused: Type.Array(ReusedRun, { description: 'The runs that trials were taken from.' }),
  ...RECEIPT_DATA['run-ended'].properties,
  budget: Closed({ cost: Amount, tokens: Amount }, { description: 'The caps now in force. Null: no cap.' }),
  spent: Closed({
    cost: Amount,
    tokens: Amount,
    costKnown: flag('If false, `cost` is a lower bound, and a cost cap cannot hold.'),
    tokensKnown: flag('If false, `tokens` is a lower bound, and a token cap cannot hold.'),
  }),
});
export type RunFacts = Static<typeof RunFacts>;

export const IsolationResult = Closed({
  sandboxed: flag('True only if every sitting and every worker was.'),
  caveats: Type.Array(Text),
  history: OneOf(['ancestors', 'base-only']),
  network: Nullable(Type.Union([OneOf(['none', 'host']), Type.Array(Text)]), {
    description: "Null: the hosts that each arm's agent needs.",
  }),
  proofs: Closed({ held: Count, failed: Count }, { description: 'Attempts, by how their proof ended.' }),
});
export type IsolationResult = Static<typeof IsolationResult>;
