import { existsSync, writeFileSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { consult } from '../attempt/agent-session.js';
import { BOM, toCsv } from '../base/csv.js';
import { invalid, Refusal, unmet } from '../base/refusal.js';
import type { Turn } from '../receipts/data.js';
import { itemsInReply, nameOfJudge } from '../run/judges.js';
import { findProblems, inspectMachine, isWritableFolder, located, refuse } from '../run/prerequisites.js';
import { withScratchRuntime } from '../run/runtime.js';
import { meter } from '../scoring/usage.js';
import { digestInput } from '../spec/inputs.js';
import type { Reading } from '../spec/load.js';
import type { Study } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { promptWriter } from '../supervision/prompts.js';

export interface DraftRequest {
  /** May be left out if the study has one cell. */
  cell?: string;
  out: string;
  signal?: AbortSignal;
}

/** A study that lacks its checklist cannot be pinned yet, so its other inputs are taken as they are. */
function withInputsAsTheyAre({ study, references, problems }: Reading): Study {
  const faults = problems.filter(({ rule }) => rule !== 'files-are-pinned' && rule !== 'sheets-can-be-read');
  if (faults.length > 0) throw new Refusal('invalid', faults);
  const named = references.filter(({ pinnedBy }) => pinnedBy === null).map(({ key, absolute }) => [key, absolute]);
  const found = Object.entries<string>({ ...study.sources, ...Object.fromEntries(named) }).filter(([, path]) =>
    existsSync(path),
  );
  const inputs = Object.fromEntries(found.map(([key, path]) => [key, { sha256: digestInput(path), expose: false }]));
  return { ...study, spec: { ...study.spec, inputs }, sources: Object.fromEntries(found) };
}

/** Has the scorer write a checklist from a cell's prompt, in an empty folder. */
export async function draftChecklist(
  reading: Reading,
  registry: Registry,
  { cell: wanted, out, signal }: DraftRequest,
) {
  const study = withInputsAsTheyAre(reading);
  const { spec } = study;
  const seat = spec.scoring?.judges.scorer;
  const [cell, another] = spec.cells.filter(({ id }) => id === (wanted ?? id));
  if (!seat) throw invalid('The study has no judge to write the draft.', 'Add scoring.judges.scorer.');
  if (!cell || another)
    throw invalid('Name one cell with --cell.', `The cells are ${spec.cells.map(({ id }) => id).join(', ')}.`);
  const source = typeof cell.prompt === 'string' ? null : cell.prompt.file;
  const lost = reading.references.find(({ key, absolute }) => key === source && !existsSync(absolute));
  if (lost) throw unmet(`The plan ${lost.absolute} is missing.`);
  if (extname(out).toLowerCase() !== '.csv') throw invalid(`The draft is CSV, so ${out} must end in .csv.`);
  if (existsSync(out)) throw unmet(`${out} already exists.`, 'Move it away, or choose another --out.');
  const machine = await inspectMachine(spec);
  refuse(located(study, await findProblems(spec, async () => undefined, machine, { judges: ['scorer'] })));
  // A path that cannot be written is found out before the draft is paid for.
  if (!isWritableFolder(dirname(out))) throw unmet(`${dirname(out)} is not a folder that you can write to.`);

  const turns: Turn[] = [];
  const render = await promptWriter<{ plan: string }>('judges/drafter');
  const options = { registry, backend: machine.backend, signal, hidden: { places: [], answers: [] } };
  const advice = await withScratchRuntime(study, options, (runtime) =>
    consult(runtime, {
      seat,
      speaker: { role: 'judge', seat: 'scorer' },
      inputs: runtime.study.inputs.forJudge(seat.run),
      tree: () => runtime.workspaces.empty(),
      prompt: render({ plan: runtime.study.inputs.text(cell.prompt) }),
      read: itemsInReply,
      evidence: runtime.recorder.evidence('draft'),
      emit: (entry) => void (entry.type === 'turn' && turns.push(entry.data)),
    }),
  );
  if ('problem' in advice)
    throw unmet(`The scorer wrote no checklist: ${advice.problem.detail ?? advice.problem.reason}`);
  const credit = `Model-labelled: drafted from the plan alone by ${nameOfJudge(seat)}`;
  const rows = advice.value.map(({ id, level, text }) => [id, level, text]);
  writeFileSync(out, BOM + toCsv([[credit], ['id', 'level', 'text'], ...rows]));
  return { file: out, items: advice.value.length, usage: meter(turns).usage };
}
