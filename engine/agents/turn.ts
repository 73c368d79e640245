import type { Readable } from 'node:stream';
import type { Ask, Reader, ReaderContext, Reading } from '../adapters/adapter.js';
import { longestSilence, Progress, retries, unusualSilence } from '../adapters/progress.js';
import { lastWords } from '../base/text.js';
import type { StepResult } from '../receipts/data.js';
import { meterCalls } from '../receipts/usage.js';
import type { Command, ExecResult } from '../sandbox/session.js';
import { EMPTY_TURN, type TurnReport, type TurnRequest } from './driver.js';
import { POLL_MS } from './event-file.js';
import { followRecords, JsonLines } from './json-lines.js';
import type { DeliveryWatch } from './treatment.js';

const LONGEST_DIAGNOSTIC = 1 << 16;

/** An agent that is ready to start, and prints JSON lines. */
export interface Launch {
  /** For messages. */
  name: string;
  command: Command;
  env: Record<string, string>;
  stdin: string | Readable;
  reader(context: ReaderContext): Reader;
  watch: DeliveryWatch;
  ask?: Ask;
  /** Aborts when the turn is over, if the agent does not exit by itself. */
  over?: AbortSignal;
}

function linesTo(onLine: (line: string) => void): (chunk: Buffer) => void {
  let rest = '';
  return (chunk) => {
    const lines = (rest + chunk.toString()).split('\n');
    rest = lines.pop()?.slice(0, LONGEST_DIAGNOSTIC) ?? '';
    for (const line of lines) onLine(line);
  };
}

const CANNOT_ENTER = /(?:^|["\n])((?:bwrap|sandbox-exec): [^"\n]*)/;

/**
 * A CLI whose own sandbox cannot start, as in many containers, fails each command and carries on. That would pass
 * for the agent's failure. Only the first command is looked at, so a later one cannot talk its way into a fault.
 */
function watchOwnSandbox({ session, note }: TurnRequest, progress: Progress): TurnRequest['note'] {
  let settled = session.sandboxed;
  return (happening) => {
    note(happening);
    if (settled || happening.type !== 'tool' || !/^(shell|exec|exec_command)$/.test(happening.tool)) return;
    settled = true;
    const cause = happening.failed !== false && CANNOT_ENTER.exec(happening.output ?? '')?.[1];
    if (cause) progress.refuse(`The CLI's own sandbox does not work on this machine. ${lastWords(cause)}`);
  };
}

function endingOf(
  name: string,
  reading: Pick<Reading, 'ending' | 'reply'>,
  progress: Progress,
  result: ExecResult,
): StepResult {
  const { ending } = reading;
  if (ending && ending.status !== 'ok') return ending;
  if (ending) {
    if (progress.acted || ending.detail || reading.reply.trim() !== '') return ending;
    return EMPTY_TURN;
  }
  const detail = `${name} exited with ${result.exitCode}. ${lastWords(result.stderr)}`.trim();
  // Until it has called a tool, nothing that the agent did can have brought the CLI down.
  if (progress.acted) return progress.trouble ?? { status: 'fail', reason: 'crashed', detail };
  return progress.trouble ?? { status: 'fault', reason: 'cannot-start', detail };
}

/** Runs an agent for one turn, and decides whose doing its ending was. */
export async function runTurn(request: TurnRequest, launch: Launch): Promise<TurnReport> {
  const { session, clock, log, note } = request;
  const { command, env, stdin, watch, ask = async () => '', over } = launch;
  const allowed = clock.remaining;
  const progress = new Progress();
  const noteAndCheck = watchOwnSandbox(request, progress);
  const reader = launch.reader({
    ...request,
    progress,
    sandboxed: session.sandboxed,
    note(happening) {
      watch.see(happening);
      noteAndCheck(happening);
    },
    follow: (folder, onLine) => followRecords(session.host.home, folder, onLine),
  });
  const events = new JsonLines((event) => {
    progress.started();
    reader.event(event);
  });
  const givenUp = new AbortController();
  const poll = setInterval(() => {
    reader.poll?.();
    watch.poll();
    const stall = progress.refusal ?? progress.exhausted(retries()) ?? progress.stalled(longestSilence());
    if (stall) givenUp.abort(stall);
  }, POLL_MS);
  const result = await session
    .exec(command, {
      stdin,
      env,
      log,
      signal: AbortSignal.any([request.signal, givenUp.signal, ...(over ? [over] : [])]),
      onStdout: (chunk) => events.push(chunk),
      onStderr: linesTo((line) => reader.diagnostic?.(line)),
    })
    .finally(() => clearInterval(poll));
  events.end();
  reader.poll?.();

  // Earlier turns may have left this one no time, which is no fault.
  const waiting =
    clock.signal.aborted && allowed >= unusualSilence(clock.limit)
      ? progress.atDeadline(unusualSilence(clock.limit))
      : null;
  const { calls, whole, ...reading } = await reader.finish(result.exitCode, ask);
  if (reading.ending?.status === 'ok' && reading.ending.detail) note({ type: 'notice', text: reading.ending.detail });
  if (events.dropped > 0) note({ type: 'notice', text: `${events.dropped} of the CLI's lines were not events.` });
  for (const call of calls) note({ type: 'usage', ...call });
  const delivered = watch.report(
    (item) => reader.loaded?.(item) ?? null,
    progress.acted || calls.length > 0 || reading.reply !== '',
  );
  for (const item of delivered ?? []) item.detail &&= request.redactor.text(item.detail);
  const report = { delivered, ...progress.models, ...reading, ...meterCalls(calls, whole) };
  if (progress.refusal) return { ...report, ending: progress.refusal };
  if (result.exitCode !== null || reading.ending)
    return { ...report, ending: endingOf(launch.name, reading, progress, result) };
  if (givenUp.signal.aborted) return { ...report, ending: givenUp.signal.reason };
  return { ...report, ending: waiting ?? 'cut-off' };
}
