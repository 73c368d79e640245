import { realpathSync, statSync } from 'node:fs';
import { Once } from '../../base/tasks.js';
import { lastWords } from '../../base/words.js';
import { layFiles } from '../../git/overlay.js';
import type { StepResult } from '../../receipts/data.js';
import type { ExecResult } from '../../sandbox/session.js';
import type { TurnReport, TurnRequest } from '../adapter.js';
import { JsonLines } from '../json-lines.js';
import type { Cli, Reading, TurnSetting } from './description.js';
import { longestSilence, unusualSilence } from './patience.js';
import { Progress } from './progress.js';

const POLL_MS = 200;
const LONGEST_DIAGNOSTIC = 1 << 16;

const versions = new Once<string | undefined>();

/** Asked again whenever the program's file changes, as it does with an update in the middle of a run. */
function versionOf(program: string, { session }: TurnRequest, env: Record<string, string>) {
  const { ino, ctimeMs } = statSync(program);
  return versions.get(`${program}:${ino}:${ctimeMs}`, async () => {
    const result = await session.exec([program, '--version'], { env, timeout: 60 }).catch(() => null);
    return /\d+\.\d+\.\d+\S*/.exec(result?.stdout ?? '')?.[0];
  });
}

function linesTo(onLine: (line: string) => void): (chunk: Buffer) => void {
  let rest = '';
  return (chunk) => {
    const lines = (rest + chunk.toString()).split('\n');
    rest = lines.pop()?.slice(0, LONGEST_DIAGNOSTIC) ?? '';
    for (const line of lines) onLine(line);
  };
}

function endingOf(cli: Cli, reading: Reading, progress: Progress, result: ExecResult): StepResult {
  const { ending } = reading;
  if (ending && ending.status !== 'ok') return ending;
  if (ending) {
    if (progress.acted || reading.reply.trim() !== '') return ending;
    return { status: 'fault', reason: 'empty-turn', detail: 'The turn ended with no reply and no tool call.' };
  }
  const detail = `${cli.program} exited with ${result.exitCode}. ${lastWords(result.stderr)}`.trim();
  // Until it has called a tool, nothing that the agent did can have brought the CLI down.
  if (progress.acted) return progress.trouble ?? { status: 'fail', reason: 'crashed', detail };
  return progress.trouble ?? { status: 'fault', reason: 'cannot-start', detail };
}

/** Runs the CLI once, and decides whose doing its ending was. */
export async function takeTurn(cli: Cli, found: string, setting: TurnSetting): Promise<TurnReport> {
  const { session, clock, prompt, log, note } = setting;
  // A sandbox shows the installation, but not always the link on PATH.
  const program = realpathSync(found);
  const { args, env, files } = cli.invoke(setting);
  layFiles(
    session.host.home,
    Object.entries(files).map(([path, text]) => ({ path, content: text === null ? null : Buffer.from(text) })),
  );
  const version = await clock.excused(() => versionOf(program, setting, env));

  const progress = new Progress();
  const reader = cli.reader(setting, progress);
  const events = new JsonLines((event) => reader.event(event));
  const givenUp = new AbortController();
  const poll = setInterval(() => {
    reader.poll?.();
    const stall = progress.refusal ?? progress.stalled(longestSilence());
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

  const reading = reader.finish(result.exitCode);
  if (events.dropped > 0) note({ type: 'notice', text: `${events.dropped} of the CLI's lines were not events.` });
  if (reading.usage) note({ type: 'usage', ...reading.usage });
  const report = { version, ...reading };
  if (progress.refusal) return { ...report, ending: progress.refusal };
  if (result.exitCode !== null || reading.ending)
    return { ...report, ending: endingOf(cli, reading, progress, result) };
  if (givenUp.signal.aborted) return { ...report, ending: givenUp.signal.reason };
  const waiting = clock.signal.aborted ? (progress.trouble ?? progress.stalled(unusualSilence(clock.limit))) : null;
  return { ...report, ending: waiting ?? 'cut-off' };
}
