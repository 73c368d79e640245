import { existsSync, mkdirSync } from 'node:fs';
import { inParallel } from '../../base/tasks.js';
import type { Changes } from '../../git/listing.js';
import { layChanges } from '../../git/overlay.js';
import { toText } from '../../git/raw-path.js';
import { withdrawalOf } from '../../receipts/amendments.js';
import type { Marking } from '../../receipts/judgement.js';
import type { ReceiptLog } from '../../receipts/log.js';
import type { Emit } from '../../receipts/receipt.js';
import { type AttemptState, type RunState, type TrialId, trialKey } from '../../receipts/state.js';
import { Evidence } from '../../receipts/store.js';
import { workspaceIn } from '../../sandbox/folders.js';
import { itemsOfCell, MarkBook, NO_SHEETS, questionOf } from '../../scoring/framework/marks.js';
import { JUDGE_ROLES, type JudgeRole } from '../../spec/scoring.js';
import type { Item } from '../../spec/sheets/types.js';
import type { Seat, Spec } from '../../spec/types.js';
import { promptWriter } from '../../supervision/templates.js';
import type { Bench } from '../bench/bench.js';
import { consult } from '../bench/consult.js';
import { type PreparedCell, preparedCells } from '../bench/prepared-cell.js';
import { Site } from '../bench/site.js';
import { Brakes, type Stop } from '../run/brakes.js';
import { type Selection, trialsOfAdmitted } from '../run/plan.js';
import { blindChanges, MASK } from './blinding.js';
import { marksInReply } from './replies.js';

const PATHS_IN_PROMPT = 200;

/** The attempt whose tree is to be marked, if the trial has one. */
export function markable(state: RunState, id: TrialId): AttemptState | undefined {
  const trial = state.trials.get(trialKey(id));
  const last = trial?.attempts.at(-1);
  const finished = ['passed', 'failed', 'scored'].includes(last?.verdict?.outcome ?? '');
  return finished && last?.captured && !last.captured.unappliable && !withdrawalOf(trial) ? last : undefined;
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
export async function judgeTrials(bench: Bench, log: ReceiptLog, run: Selection, jobs: number): Promise<Stop | null> {
  const cells = preparedCells(bench.store, log.state);
  const trials = trialsOfAdmitted(run, cells, bench.spec.repeats);
  const brakes = new Brakes(bench.spec, log.state, bench.disk.folders);
  log.listen((receipt) => brakes.observe(receipt));
  let stop = null as Stop | null;
  for (const role of JUDGE_ROLES) {
    await inParallel(slicesDue(bench.spec, log.state, trials, role), jobs, async (slice) => {
      bench.signal.throwIfAborted();
      stop ??= brakes.stop;
      if (stop) return;
      const site = await Site.of(bench, cells.get(slice.id.cell) as PreparedCell);
      const ended = await judgeSlice(bench, log, site, role, slice);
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

function newEvidence({ store }: Bench, attempt: AttemptState, role: JudgeRole): Evidence {
  let number = 1;
  const dir = () => `${attempt.dir}/judges/${role}.${number}`;
  while (existsSync(store.path(dir()))) number += 1;
  mkdirSync(store.path(dir()), { recursive: true });
  return new Evidence(store, dir());
}

async function judgeSlice(
  bench: Bench,
  log: ReceiptLog,
  site: Site,
  role: JudgeRole,
  slice: Slice,
): Promise<Stop | null> {
  const { spec } = bench;
  const { id, attempt, items } = slice;
  const [seat, full] = [spec.scoring?.judges[role], attempt.captured?.full];
  if (!seat || !full) return null;
  const sheets = log.state.started?.sheets ?? NO_SHEETS;
  const plan = bench.inputs.text(site.cell.prompt);
  const task = taskOf(plan, itemsOfCell(spec, sheets, id.cell));
  const changes = await blindChanges(spec, site.baseline, bench.store.read(full), task);
  const book = new MarkBook(spec, sheets, id, attempt.markings);
  const entries = items.map((item) => {
    const { mark, evidence, cause } = book.of(item).at(-1) ?? {};
    return { id: item.id, level: item.level, text: item.text, mark, evidence, cause };
  });

  const emit: Emit = (entry) => void log.append({ ...entry, ...id, attempt: attempt.attempt });
  const evidence = newEvidence(bench, attempt, role);
  const advice = await consult(bench, {
    ...{ seat, evidence, emit },
    speaker: { role: 'judge', seat: role },
    inputs: bench.inputs.forJudge(seat.run),
    async fill(dir) {
      await site.copyTo(dir, { git: false });
      layChanges(workspaceIn(dir), changes);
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
  emit({ type: 'marked', data: bench.redactor.json(marking), files: evidence.take() });
  if (!faulted) return null;
  const detail = `The ${role} ended in a fault, ${problem.reason}, so marks are missing. ${problem.detail ?? ''}`;
  return { stopped: 'paused', detail: bench.redactor.text(detail.trim()), resetsAt: problem.resetsAt ?? null };
}
