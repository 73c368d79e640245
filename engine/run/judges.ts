import { existsSync, mkdirSync } from 'node:fs';
import { consult } from '../attempt/agent-session.js';
import type { Runtime } from '../attempt/attempt.js';
import { nextAction, UNRESTRICTED } from '../attempt/next.js';
import { isRecord } from '../base/json.js';
import { inParallel } from '../base/tasks.js';
import { listOf, oneLine } from '../base/text.js';
import type { Changes } from '../git/listing.js';
import { layChanges } from '../git/overlay.js';
import { toText } from '../git/raw-path.js';
import { type Marking, withdrawalOf } from '../receipts/judgement.js';
import type { ReceiptLog } from '../receipts/log.js';
import type { Emit } from '../receipts/receipt.js';
import type { Recorder } from '../receipts/recorder.js';
import { type AttemptState, type RunState, type TrialId, trialKey } from '../receipts/state.js';
import type { Evidence } from '../receipts/store.js';
import { itemsOfCell, MarkBook, NO_SHEETS, questionOf } from '../scoring/framework/marks.js';
import { JUDGE_ROLES, type JudgeRole } from '../spec/scoring.js';
import { itemsOf, marksOf } from '../spec/sheets/checklist.js';
import type { Complain, Item, Mark } from '../spec/sheets/types.js';
import type { Seat, Spec } from '../spec/types.js';
import { promptWriter } from '../supervision/prompts.js';
import { listInReply } from '../supervision/replies.js';
import type { PreparedCell } from '../workspace/prepared-cell.js';
import { SetupError } from '../workspace/setup.js';
import { blindChanges, MASK } from './blinding.js';
import { Policy, type Stop } from './policy.js';

const PATHS_IN_PROMPT = 200;

/** The attempt whose tree is to be marked, if the trial has one. */
export function markable(state: RunState, id: TrialId): AttemptState | undefined {
  const trial = state.trials.get(trialKey(id));
  const last = trial?.attempts.at(-1);
  return nextAction(last, UNRESTRICTED) === 'judge' && !withdrawalOf(trial) ? last : undefined;
}

/** What a judge is told of the task. A word that stands in it tells no arm from another. */
export const taskOf = (plan: string, items: Item[]): string => [plan, ...items.map(({ text }) => text)].join('\n');

export const nameOfJudge = ({ agent, model }: Seat): string =>
  [agent === 'command' ? 'a scripted judge' : agent, model].filter(Boolean).join(', ');

interface Slice {
  id: TrialId;
  attempt: AttemptState;
  items: Item[];
}

function slicesDue(spec: Spec, state: RunState, trials: TrialId[], role: JudgeRole): Slice[] {
  const sheets = state.started?.sheets ?? NO_SHEETS;
  const size = spec.scoring?.judges.slice ?? 1;
  return trials.flatMap((id) => {
    const attempt = markable(state, id);
    if (!attempt) return [];
    const book = new MarkBook(spec, sheets, id, attempt.markings);
    const due = itemsOfCell(spec, sheets, id.cell).filter((item) => book.awaits(role, item));
    return Array.from({ length: Math.ceil(due.length / size) }, (_, index) => ({
      id,
      attempt,
      items: due.slice(index * size, (index + 1) * size),
    }));
  });
}

/**
 * Has the judges mark every finished trial, a slice at a time. No outcome depends on them, so a judge's fault pauses
 * the run and changes no verdict. Returns what kept them from finishing.
 */
export async function judgeTrials(
  runtime: Runtime,
  log: ReceiptLog,
  { cells, trials }: { cells: Map<string, PreparedCell>; trials: TrialId[] },
  jobs: number,
): Promise<Stop | null> {
  const { spec } = runtime.study;
  const policy = new Policy(spec, log, runtime.disk.folders);
  let stop = null as Stop | null;
  for (const role of JUDGE_ROLES) {
    await inParallel(slicesDue(spec, log.state, trials, role), jobs, async (slice) => {
      runtime.signal.throwIfAborted();
      stop ??= policy.stop;
      if (stop) return;
      const cell = cells.get(slice.id.cell) as PreparedCell;
      const judge = () => judgeSlice(runtime, log.state, cell, role, slice);
      const ended = await runtime.workspaces.withCell(cell.id, judge).catch((error): Stop => {
        if (!(error instanceof SetupError)) throw error;
        return {
          stopped: 'paused',
          detail: `The trees of ${cell.id} cannot be marked. ${error.message}`,
          resetsAt: null,
        };
      });
      stop ??= ended;
    });
  }
  return stop;
}

async function promptFor(plan: string, changes: Changes, entries: object[], scored: boolean): Promise<string> {
  const paths = [...changes.keys()].map(toText).sort();
  const view = {
    ...{ plan, scored, mask: MASK },
    changed: paths.slice(0, PATHS_IN_PROMPT).map((path) => JSON.stringify(path)),
    moreChanged: Math.max(0, paths.length - PATHS_IN_PROMPT),
    items: entries.map((entry) => JSON.stringify(entry)).join('\n'),
  };
  return (await promptWriter<typeof view>('judges/scorer'))(view);
}

function newEvidence(recorder: Recorder, attempt: AttemptState, role: JudgeRole): Evidence {
  let number = 1;
  const dir = () => `${attempt.dir}/judges/${role}.${number}`;
  while (existsSync(recorder.store.path(dir()))) number += 1;
  mkdirSync(recorder.store.path(dir()), { recursive: true });
  return recorder.evidence(dir());
}

async function judgeSlice(
  runtime: Runtime,
  state: RunState,
  cell: PreparedCell,
  role: JudgeRole,
  slice: Slice,
): Promise<Stop | null> {
  const { study, workspaces, recorder } = runtime;
  const { spec } = study;
  const { id, attempt, items } = slice;
  const [seat, full] = [spec.scoring?.judges[role], attempt.captured?.full];
  if (!seat || !full) return null;
  const sheets = state.started?.sheets ?? NO_SHEETS;
  const plan = study.inputs.text(study.cell(cell.id).prompt);
  const task = taskOf(plan, itemsOfCell(spec, sheets, id.cell));
  const { baseline } = await workspaces.startTree(cell);
  const changes = await blindChanges(spec, baseline, recorder.store.read(full), task);
  const book = new MarkBook(spec, sheets, id, attempt.markings);
  const entries = items.map((item) => {
    const { mark, evidence, cause } = book.of(item).at(-1) ?? {};
    return { id: item.id, level: item.level, text: item.text, mark, evidence, cause };
  });

  const emit: Emit = (entry) => void recorder.emit({ ...entry, ...id, attempt: attempt.attempt });
  const evidence = newEvidence(recorder, attempt, role);
  const advice = await consult(runtime, {
    ...{ seat, evidence, emit },
    speaker: { role: 'judge', seat: role },
    inputs: study.inputs.forJudge(seat.run),
    async tree() {
      const tree = await workspaces.create(cell, { git: false });
      layChanges(tree.path, changes);
      return tree;
    },
    prompt: await promptFor(plan, changes, entries, role === 'adjudicator'),
    read: (reply) => marksInReply(reply, items),
  });

  const problem = 'problem' in advice ? advice.problem : null;
  // A question that a fault kept the judge from answering is put again by `resume`.
  const faulted = problem?.status === 'fault' && problem.reason !== 'bad-reply';
  const marking: Marking = {
    role,
    author: nameOfJudge(seat),
    asked: Object.fromEntries(faulted ? [] : items.map((item) => [item.id, questionOf(spec, role, item)])),
    marks: 'value' in advice ? advice.value : [],
    problem: problem && (problem.detail ?? problem.reason ?? 'no reply'),
  };
  emit({ type: 'marked', data: marking, files: evidence.take() });
  if (!faulted) return null;
  const detail = `The ${role} ended in a fault, ${problem.reason}, so marks are missing. ${problem.detail ?? ''}`;
  return { stopped: 'paused', detail: detail.trim(), resetsAt: problem.resetsAt ?? null };
}

/* Reading a judge's reply. Each function throws, in words for the judge, what makes one unusable. */

const LONGEST_TEXT = 1000;

const refuse: Complain = (entry, message, remedy) => {
  throw new Error(`in entry ${entry}: ${message} ${remedy}`);
};

const entriesIn = (reply: string, key: string) =>
  listInReply(reply, key).map((entry, index) => ({
    line: index + 1,
    read: (name: string) => {
      const value = isRecord(entry) ? entry[name] : null;
      return typeof value === 'string' || typeof value === 'number' ? oneLine(String(value), LONGEST_TEXT) : '';
    },
  }));

function marksInReply(reply: string, items: Item[]): Mark[] {
  const rows = entriesIn(reply, 'marks').map(({ line, read }) => ({
    line,
    values: { id: read('id'), mark: read('mark'), note: read('evidence'), cause: read('cause') },
  }));
  const marks = marksOf(rows, items, refuse);
  const lacking = items.filter(({ id }) => !marks.some((mark) => mark.id === id && mark.evidence !== ''));
  if (lacking.length > 0) throw new Error(`it has no mark with evidence for ${listOf(lacking.map(({ id }) => id))}.`);
  return marks;
}

export function itemsInReply(reply: string): Item[] {
  const rows = entriesIn(reply, 'items').map(({ line, read }) => ({
    line,
    values: { id: String(line), level: read('level'), text: read('text'), cell: '' },
  }));
  if (rows.length === 0) throw new Error('its list of items is empty.');
  return itemsOf(rows, [], refuse);
}
