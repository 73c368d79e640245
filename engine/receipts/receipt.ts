import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, Nullable, OneOf } from '../base/shape.js';
import { Sheets } from '../spec/sheets/types.js';
import { Assigned } from './assignments.js';
import { Admission, AnyJson, Capture, StepResult, Toolchain, Turn, Used, Verdict } from './data.js';
import { Opened } from './isolation.js';
import { Amendment, Marking, Parent } from './judgement.js';

const Text = Type.String();
const Texts = Type.Array(Text);

const EngineStart = {
  toolchain: Toolchain,
  sandboxed: Type.Boolean(),
  /** Limits of the isolation, until the next resume. */
  caveats: Texts,
  jobs: Type.Integer(),
  /** Its attempts went to workers. */
  queued: Type.Optional(Type.Literal(true)),
};

/** The `data` of each type of receipt. */
export const RECEIPT_DATA = {
  'run-started': Closed({
    ...EngineStart,
    format: Type.Literal(1),
    id: Text,
    digest: Text,
    /** `admit` runs the gates only. */
    mode: OneOf(['run', 'admit']),
    /** The study's file name, without its folder. */
    file: Text,
    overrides: Texts,
    cells: Texts,
    arms: Texts,
    /** Host paths that no sandbox may show: the study's folder and its repositories. */
    hidden: Texts,
    /** Roots to take finished trials from. */
    reuse: Type.Optional(Texts),
    sheets: Type.Optional(Sheets),
    /** Absent in a run of 0.1.0, whose results compare no arms unless the study has a pass or fail. */
    comparesScores: Type.Optional(Type.Literal(true)),
    /** The run whose diffs this one grades again. */
    parent: Type.Optional(Parent),
  }),
  'run-resumed': Closed({
    ...EngineStart,
    budget: Type.Optional(Closed({ cost: Nullable(Type.Number()), tokens: Nullable(Type.Number()) })),
  }),
  'run-ended': Closed({
    /** Null when nothing that could run was left. */
    stopped: Nullable(OneOf(['signal', 'error', 'budget', 'paused'])),
    detail: Nullable(Text),
    resetsAt: Nullable(Text),
  }),
  /** The proof that a cell's pack holds exactly what base reaches. */
  sealed: Closed({ base: Text, head: Text, history: Text, proof: AnyJson }),
  admission: Admission,
  /** `scratch` names the attempt's folder on the machine that runs it. */
  'attempt-started': Closed({ dir: Text, scratch: Nullable(Text) }),
  /** A worker may begin. Up to a `verdict` or `lost`, the attempt's receipts are that worker's. */
  assigned: Assigned,
  /** The run has given up on the attempt's worker. */
  lost: Closed({ detail: Text }),
  /** The attempt's session is open, and no agent has started in it. */
  opened: Opened,
  started: Closed({ uses: Text }),
  /** What a step gave to `record`. */
  event: AnyJson,
  finished: StepResult,
  'turn-started': Closed({ turn: Type.Integer(), role: Turn.properties.role }),
  turn: Turn,
  used: Used,
  /** The phases are over, or held. `seconds` is charged time; null if the attempt was cut short unseen. */
  worked: Closed({
    ending: StepResult,
    seconds: Nullable(Type.Number()),
    notes: Type.Optional(Texts),
    /** The folder in which a recorded arm worked, if its transcript or the study says. */
    workspace: Type.Optional(Text),
    /** The fault spared the arm's turns, so the workspace is kept and the attempt can be reopened. */
    paused: Type.Optional(Type.Literal(true)),
  }),
  captured: Capture,
  /** A hold's page was sent, or `problem` says why not. */
  paged: Closed({ problem: Nullable(Text) }),
  /** A person releases a held attempt. One that is `declined` does no more work, and is graded as failed. */
  approved: Closed({ author: Text, message: Nullable(Text), declined: Type.Optional(Type.Literal(true)) }),
  /** A held or paused attempt's workspace is opened again. What was captured then will be captured anew. */
  reopened: Closed({}),
  verdict: Verdict,
  /** Checklist marks, by a judge or a person. */
  marked: Marking,
  amended: Amendment,
  /** What this version made of the receipts so far. These are not `files`: they may be deleted and written again. */
  published: Closed({ engine: Text, digests: MapOf(Text, { description: 'Name -> SHA-256.' }) }),
  /** The root's HEAD was lost, and was written again from the receipts before this one. */
  'head-restored': Closed({}),
  /** A trial from another run, with its receipts as they were written there. */
  reused: Closed({
    from: Closed({ run: Text, root: Text, sandboxed: Type.Boolean(), toolchain: Toolchain }),
    receipts: Type.Array(Type.Unsafe<object>({ type: 'object' })),
  }),
};

export type ReceiptType = keyof typeof RECEIPT_DATA;
export type DataOf<T extends ReceiptType> = Static<(typeof RECEIPT_DATA)[T]>;

const Envelope = {
  seq: Type.Integer({ minimum: 1 }),
  prev: Nullable(Text, { description: 'SHA-256 of the line before, without its newline.' }),
  at: Text,
  cell: Nullable(Text),
  arm: Nullable(Text),
  repeat: Nullable(Type.Integer()),
  attempt: Nullable(Type.Integer()),
  step: Nullable(Text),
  files: MapOf(Text, { description: 'Path in the root -> SHA-256.' }),
};
const EnvelopeShape = Closed(Envelope);
type Envelope = Static<typeof EnvelopeShape>;

type Payload = { [T in ReceiptType]: { type: T; data: DataOf<T> } }[ReceiptType];

export type Receipt = Envelope & Payload;

/** A receipt before the root's writer has given it a place in the chain. */
export type Entry = Partial<Omit<Envelope, 'seq' | 'prev'>> & Payload;

/** Hands an entry to the root's writer. Its files must already be in the store. */
export type Emit = (entry: Entry) => void;

export const receiptSchema = () =>
  Type.Union(
    Object.entries(RECEIPT_DATA).map(([type, data]) => Closed({ ...Envelope, type: Type.Literal(type), data })),
    { title: 'fairtrial receipt' },
  );

export const toReceipt = (entry: Entry, seq: number, prev: string | null, at: string): Receipt =>
  ({
    seq,
    prev,
    at: entry.at ?? at,
    type: entry.type,
    cell: entry.cell ?? null,
    arm: entry.arm ?? null,
    repeat: entry.repeat ?? null,
    attempt: entry.attempt ?? null,
    step: entry.step ?? null,
    data: entry.data,
    files: entry.files ?? {},
  }) as Receipt;

/** The receipts that a `reused` receipt carries. They take its place in the chain. */
export const carriedIn = ({ seq, prev, at, data }: Receipt & { type: 'reused' }): Receipt[] =>
  data.receipts.map((entry) => toReceipt(entry as Entry, seq, prev, at));
