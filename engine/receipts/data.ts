import { type Static, Type } from '@sinclair/typebox';
import type { Json } from '../base/json.js';
import { Closed, MapOf, Nullable, OneOf } from '../base/shape.js';
import { Counts, Coverage } from '../checks/types.js';
import { Forensics } from './isolation.js';

/* The values that receipts carry and that results repeat. */

const Text = Type.String();
const Texts = Type.Array(Text);
const Amount = Nullable(Type.Number());
export const AnyJson = Type.Unsafe<Json>({});

export const FileRef = Closed({
  path: Type.String({ description: 'Relative to the root.' }),
  sha256: Text,
  withheld: Type.Optional(
    Type.String({ description: 'The original holds a secret and lies outside the root, under this SHA-256.' }),
  ),
});
export type FileRef = Static<typeof FileRef>;

export const Usage = Closed(
  { input: Amount, cacheRead: Amount, cacheWrite: Amount, output: Amount, cost: Amount },
  { description: 'Disjoint token buckets, and US dollars.' },
);
export type Usage = Static<typeof Usage>;

const rates = { input: Type.Number(), cacheRead: Type.Number(), cacheWrite: Type.Number(), output: Type.Number() };

/** US dollars for a million tokens. */
export const TablePrice = Closed({
  model: Text,
  listedAs: Type.String({ description: "The table's provider and model." }),
  ...rates,
  tiers: Type.Array(Closed({ above: Type.Number(), ...rates }), {
    description: 'For a request that reads more tokens than `above`. Lowest first.',
  }),
  date: Text,
  source: Text,
});
export type TablePrice = Static<typeof TablePrice>;

/** The calls that one model made in one role. */
export const CallGroup = Closed({
  model: Type.Optional(Text),
  role: Text,
  count: Nullable(Type.Integer(), { description: 'Null if the agent gave only a sum for some of them.' }),
  cost: Amount,
  tokens: Type.Array(Type.Array(Amount), {
    description: 'Rows of input, cacheRead, cacheWrite and output. Each is one call if there are `count` of them.',
  }),
});
export type CallGroup = Static<typeof CallGroup>;

export const Metrics = MapOf(Amount);
export type Metrics = Static<typeof Metrics>;

export const Page = Closed({ run: Type.Optional(Text), url: Type.Optional(Text) });
export type Page = Static<typeof Page>;

export const StepResult = Closed({
  status: OneOf(['ok', 'reject', 'fail', 'fault', 'hold']),
  reason: Type.Optional(Text),
  detail: Type.Optional(Type.String({ description: 'A sentence for a person.' })),
  resetsAt: Type.Optional(Type.String({ description: "When the provider's limit ends." })),
  data: Type.Optional(AnyJson),
  metrics: Type.Optional(Metrics),
  flags: Type.Optional(Texts),
  /** How to tell a person about a hold. */
  page: Type.Optional(Page),
});
export type StepResult = Static<typeof StepResult>;

export const Delivery = Closed(
  {
    kind: OneOf(['instructions', 'skill', 'mcp']),
    name: Type.String({ description: "An instruction file's path, or the name of a skill or a server." }),
    loaded: Nullable(Type.Boolean(), { description: 'Whether it reached the model. Null if the agent does not say.' }),
    used: Nullable(Type.Boolean(), { description: 'Whether the model called it. Null for instructions.' }),
    detail: Type.Optional(Type.String({ description: 'Why it was not loaded.' })),
  },
  { description: 'Something that the arm set for its agent.' },
);
export type Delivery = Static<typeof Delivery>;

export const Turn = Closed({
  turn: Type.Integer(),
  role: OneOf(['arm', 'reviewer', 'judge']),
  seat: Type.Optional(Text),
  /** Why the prompt was sent: `prompt`, `nudge` and so on. */
  kind: Text,
  /** The seconds on its clock when it began. */
  began: Type.Optional(Type.Number()),
  seconds: Type.Number(),
  ending: StepResult,
  /** The end of the reply. The transcript has all of it. */
  reply: Text,
  usage: Nullable(Usage),
  /** More was used than `usage` shows. */
  partial: Type.Boolean(),
  costSource: Nullable(OneOf(['agent', 'cli', 'price', 'table'])),
  /** Those that a cost from the table rests on. */
  prices: Type.Optional(Type.Array(TablePrice)),
  /** A sum of requests was large enough for a higher tier, and was priced at the lowest. */
  lowestTier: Type.Optional(Type.Literal(true)),
  byModel: Type.Optional(MapOf(Usage)),
  calls: Type.Optional(Type.Array(CallGroup)),
  /** How full the context was at the end. It is not usage. */
  contextTokens: Type.Optional(Type.Number()),
  /** As the CLI reported them. */
  model: Type.Optional(Text),
  version: Type.Optional(Text),
  /** Models that answered earlier in this turn than `model`. */
  switchedFrom: Type.Optional(Texts),
  /** Absent if the arm set no instructions, skill or server. */
  delivered: Type.Optional(Type.Array(Delivery)),
  /** What the adapter needs to continue. */
  conversation: Type.Optional(AnyJson),
});
export type Turn = Static<typeof Turn>;

/** What an arm used outside its turns: in its services and workers, or in a run that was made elsewhere. */
export const Used = Closed({
  ...Type.Pick(Turn, ['usage', 'partial', 'costSource', 'prices', 'lowestTier', 'byModel', 'calls']).properties,
  /** No call is missing, though one may lack a figure. */
  whole: Type.Boolean(),
  /** It comes from a recorded arm's transcript, so this run did not pay for it. */
  recorded: Type.Optional(Type.Literal(true)),
});
export type Used = Static<typeof Used>;

export const Commit = Closed({ id: Text, at: Type.String({ description: 'Committer time.' }), subject: Text });
export type Commit = Static<typeof Commit>;

/** The files and lines that a source diff changes. */
export const Footprint = Closed({ files: Type.Integer(), added: Type.Integer(), removed: Type.Integer() });
export type Footprint = Static<typeof Footprint>;

export const Capture = Closed({
  full: FileRef,
  source: FileRef,
  empty: Type.Boolean(),
  /** Changed paths; `protected` are those left out of the source diff. */
  changed: Texts,
  protected: Texts,
  footprint: Type.Optional(Footprint),
  /** Oldest first, base excluded. */
  commits: Type.Array(Commit),
  /** What could not be kept, such as a FIFO or a damaged `.git`. */
  notes: Texts,
  /** Why a recorded patch does not fit its base. */
  unappliable: Type.Optional(Text),
  /** Commits of the oracle or of a recorded arm that the workspace holds. */
  foreign: Type.Optional(Texts),
  /** A changed file holds the canary, which a binary patch would not show. */
  canary: Type.Optional(Type.Boolean()),
});
export type Capture = Static<typeof Capture>;

export const CheckSummary = Closed({
  counts: Counts,
  green: Type.Boolean(),
  /** Why it could not run, or why it is red with no failing test. */
  detail: Nullable(Text),
  /** Tests that failed, or were expected and did not pass. The first 50; the evidence has all. */
  failing: Type.Array(
    Closed({
      id: Text,
      status: Text,
      message: Type.Optional(Text),
      place: Type.Optional(Type.String({ description: 'The file and line of the failing assertion.' })),
    }),
  ),
  /** The check itself is broken, so it says nothing about the tree. */
  broken: Type.Boolean(),
  /** It is red because the code does not build. */
  unbuilt: Type.Optional(Type.Boolean()),
  dir: Text,
});
export type CheckSummary = Static<typeof CheckSummary>;

export const CollectedTable = Closed({
  name: Text,
  file: Nullable(Text, { description: 'Its copy in the root. Null if the work left no such file.' }),
  columns: Texts,
  rows: Type.Array(Texts),
  moreRows: Type.Integer({ description: 'Rows beyond those listed. The file has them.' }),
  problem: Nullable(Text),
});
export type CollectedTable = Static<typeof CollectedTable>;

export const Outcome = OneOf(['passed', 'failed', 'fault', 'withdrawn', 'pending', 'scored']);
export type Outcome = Static<typeof Outcome>;

export const Verdict = Closed({
  outcome: Outcome,
  reason: Nullable(Text),
  detail: Nullable(Text),
  /** Where a fault arose. One in `grade` is retried without running the agent again. */
  stage: OneOf(['work', 'grade']),
  flags: Texts,
  checks: MapOf(CheckSummary),
  forensics: Type.Optional(Forensics),
  /** For a pass: the changed lines of code in the work, and in the oracle. */
  lines: Type.Optional(Closed({ work: Type.Integer(), oracle: Type.Integer() })),
  tables: Type.Optional(Type.Array(CollectedTable)),
  /** The study's `metrics` that a command measures, and why any of them has no value. */
  measured: Type.Optional(Closed({ metrics: Metrics, notes: Texts })),
});
export type Verdict = Static<typeof Verdict>;

export const Toolchain = Closed({
  engine: Text,
  node: Text,
  git: Nullable(Text),
  os: Text,
  sandbox: Nullable(Text),
  /** `id` is the digest of the image's content, and `digest` is the one by which a registry knows it. */
  image: Type.Optional(Closed({ name: Text, id: Text, digest: Nullable(Text) })),
});
export type Toolchain = Static<typeof Toolchain>;

export const Admission = Closed({
  admitted: Type.Boolean(),
  reason: Nullable(Text),
  detail: Nullable(Text),
  /** The prepared cell, as JSON. */
  prepared: Nullable(FileRef),
  /** The digest of its install, if it has one. Cells with the same digest had the same installed files. */
  install: Type.Optional(Text),
  base: Nullable(Text),
  oracle: Nullable(Text),
  tests: Texts,
  failToPass: Texts,
  passToPass: Texts,
  oracleFootprint: Type.Optional(Footprint),
  /** They fail with the oracle too, and are not expected. */
  tolerated: Texts,
  coverage: Type.Optional(Coverage),
  caveats: Texts,
  dir: Text,
});
export type Admission = Static<typeof Admission>;
