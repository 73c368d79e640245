import { realpathSync, statSync } from 'node:fs';
import type { Adapter, Ask, Reading, Start } from '../adapters/adapter.js';
import { longestSilence, Progress, retries, unusualSilence } from '../adapters/progress.js';
import { lastWords } from '../base/words.js';
import { layFiles } from '../git/overlay.js';
import type { StepResult } from '../receipts/data.js';
import { meterCalls } from '../receipts/usage.js';
import type { ExecResult } from '../sandbox/session.js';
import type { TurnReport, TurnRequest } from './driver.js';
import { JsonLines, Records } from './json-lines.js';

const POLL_MS = 200;
/** Seconds. */
const LONGEST_QUESTION = 120;
const LONGEST_DIAGNOSTIC = 1 << 16;

export const notStarted = (reason: string, detail: string): TurnReport => ({
  ending: { status: 'fault', reason, detail },
  reply: '',
  usage: null,
  partial: false,
});

const versions = new Map<string, string>();

/** Asked again whenever the program's file changes, as it does with an update in the middle of a run. */
async function versionOf(program: string, ask: Ask): Promise<string | undefined> {
  const { ino, ctimeMs } = statSync(program);
  const key = `${program}:${ino}:${ctimeMs}`;
  const version = versions.get(key) ?? /\d+\.\d+\.\d+\S*/.exec(await ask(['--version']))?.[0];
  if (version) versions.set(key, version);
  return version;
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
  adapter: Adapter,
  reading: Pick<Reading, 'ending' | 'reply'>,
  progress: Progress,
  result: ExecResult,
): StepResult {
  const { ending } = reading;
  if (ending && ending.status !== 'ok') return ending;
  if (ending) {
    if (progress.acted || reading.reply.trim() !== '') return ending;
    return { status: 'fault', reason: 'empty-turn', detail: 'The turn ended with no reply and no tool call.' };
  }
  const detail = `${adapter.program} exited with ${result.exitCode}. ${lastWords(result.stderr)}`.trim();
  // Until it has called a tool, nothing that the agent did can have brought the CLI down.
  if (progress.acted) return progress.trouble ?? { status: 'fail', reason: 'crashed', detail };
  return progress.trouble ?? { status: 'fault', reason: 'cannot-start', detail };
}

/** Runs the CLI once, and decides whose doing its ending was. */
export async function takeTurn(
  adapter: Adapter,
  found: string,
  setting: TurnRequest & Pick<Start, 'credential'>,
): Promise<TurnReport> {
  const { session, clock, prompt, log, note } = setting;
  // A sandbox shows the installation, but not always the link on PATH.
  const program = realpathSync(found);
  const { args, env, files } = adapter.invoke(setting);
  layFiles(
    session.host.home,
    Object.entries(files).map(([path, text]) => ({ path, content: text === null ? null : Buffer.from(text) })),
  );
  const ask: Ask = async (question, stdin) => {
    // A turn that was cut off must still be accounted for.
    const signal = setting.signal.aborted ? undefined : setting.signal;
    const options = { env, stdin, signal, timeout: LONGEST_QUESTION };
    return (await clock.excused(() => session.exec([program, ...question], options))).stdout;
  };
  const version = await versionOf(program, ask);
  const detail = setting.conversation === undefined && (await adapter.unapplied?.(setting.seat, ask));
  if (detail && !setting.signal.aborted) return { ...notStarted('cannot-start', detail), version };

  const allowed = clock.remaining;
  const progress = new Progress();
  const reader = adapter.reader({
    ...setting,
    progress,
    note: watchOwnSandbox(setting, progress),
    follow(folder, onLine) {
      const records = new Records(session.host.home, folder, onLine);
      return () => records.read();
    },
  });
  const events = new JsonLines((event) => {
    progress.started();
    reader.event(event);
  });
  const givenUp = new AbortController();
  const poll = setInterval(() => {
    reader.poll?.();
    const stall = progress.refusal ?? progress.exhausted(retries()) ?? progress.stalled(longestSilence());
    if (stall) givenUp.abort(stall);
  }, POLL_MS);
  const result = await session
    .exec([program, ...args], {
      stdin: prompt,
      env,
      log,
      signal: AbortSignal.any([setting.signal, givenUp.signal]),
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
  if (events.dropped > 0) note({ type: 'notice', text: `${events.dropped} of the CLI's lines were not events.` });
  for (const call of calls) note({ type: 'usage', ...call });
  const report = { version, ...progress.models, ...reading, ...meterCalls(calls, whole) };
  if (progress.refusal) return { ...report, ending: progress.refusal };
  if (result.exitCode !== null || reading.ending)
    return { ...report, ending: endingOf(adapter, reading, progress, result) };
  if (givenUp.signal.aborted) return { ...report, ending: givenUp.signal.reason };
  return { ...report, ending: waiting ?? 'cut-off' };
}
