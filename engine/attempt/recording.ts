import { rmSync } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import { readSavedLog } from '../adapters/saved-log.js';
import { TRANSCRIPT, Transcript } from '../agents/transcript.js';
import { plural } from '../base/text.js';
import type { DataOf } from '../receipts/receipt.js';
import { accountOf } from '../spec/scoring.js';
import { ok } from '../step/result.js';
import type { Attempt, Runtime } from './attempt.js';
import { recordUsage } from './background.js';

const EVENTS_AT_A_TIME = 200;

/** Writes the `worked` receipt of an arm whose work was done elsewhere. Its transcript becomes the attempt's own. */
export async function takeRecording(runtime: Runtime, attempt: Attempt): Promise<void> {
  const worked: DataOf<'worked'> = { ending: ok(), seconds: null };
  const { transcript: given } = accountOf(attempt.arm, attempt.cell.id);
  if (!given) return attempt.emit({ type: 'worked', data: worked });

  const log = await readSavedLog(runtime.study.inputs.text(given));
  if (!log) throw new Error(`The transcript ${given.file} is in no known format.`);
  const evidence = attempt.evidence();
  const file = evidence.stream(TRANSCRIPT);
  rmSync(file, { force: true });
  const transcript = new Transcript(file, runtime.recorder.redactor, () => undefined);
  for (const [index, event] of log.events.entries()) {
    if (event.type === 'prompt' || transcript.turn === 0) transcript.turn += 1;
    transcript.note(event);
    // Other trials' clocks run on this thread.
    if (index % EVENTS_AT_A_TIME === 0) await nextTick();
  }
  transcript.assertWhole();

  const calls = log.events.filter((event) => event.type === 'usage');
  // A line that cannot be read may have been a call.
  await recordUsage(runtime, attempt, { calls, whole: !log.partial && log.skipped === 0, recorded: true });
  const workspace = given.workspace ?? log.workspace;
  const tools = log.events.filter(({ type }) => type === 'tool');
  const untimed = tools.filter(({ at }) => at === undefined).length;
  const notes = [
    log.skipped > 0 && `${plural(log.skipped, 'line')} of ${given.file} could not be read as events.`,
    log.partial && `${given.file} does not account for all of its run's usage.`,
    untimed > 0 && `${given.file} gives no time for ${plural(untimed, 'tool call')}, so the timeline lacks them.`,
    tools.length > 0 &&
      workspace === undefined &&
      `${given.file} does not say where the agent worked, so no path counts as a reach. Give the transcript a "workspace".`,
  ].filter((note) => note !== false);
  const data = { ...worked, workspace, ...(notes.length > 0 && { notes }) };
  attempt.emit({ type: 'worked', data, files: await evidence.takeLarge() });
}
