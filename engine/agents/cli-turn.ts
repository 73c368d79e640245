import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Adapter, Ask, Invocation, Reading } from '../adapters/adapter.js';
import { CLOUDS, VERTEX_KEY_FILE } from '../adapters/clouds.js';
import { longestSilence, Progress, retries, unusualSilence } from '../adapters/progress.js';
import { whyHidden } from '../adapters/treatment.js';
import { lastWords } from '../base/words.js';
import { layFiles } from '../git/overlay.js';
import type { StepResult } from '../receipts/data.js';
import { meterCalls } from '../receipts/usage.js';
import type { ExecResult } from '../sandbox/session.js';
import type { Found } from './credentials.js';
import type { TurnReport, TurnRequest } from './driver.js';
import { JsonLines, Records } from './json-lines.js';
import { DeliveryWatch, filesOf, installServers, installSkills, PROXY_VARIABLES } from './treatment.js';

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
    if (progress.acted || ending.detail || reading.reply.trim() !== '') return ending;
    return { status: 'fault', reason: 'empty-turn', detail: 'The turn ended with no reply and no tool call.' };
  }
  const detail = `${adapter.program} exited with ${result.exitCode}. ${lastWords(result.stderr)}`.trim();
  // Until it has called a tool, nothing that the agent did can have brought the CLI down.
  if (progress.acted) return progress.trouble ?? { status: 'fail', reason: 'crashed', detail };
  return progress.trouble ?? { status: 'fault', reason: 'cannot-start', detail };
}

type Access = Pick<Found, 'credential' | 'env' | 'keyFile'>;

const KEY_FILE = '.config/service-account.json';

/** Writes the CLI's settings into its private home, and says how to start it. */
function prepare(adapter: Adapter, request: TurnRequest, { credential, keyFile, ...access }: Access): Invocation {
  const { session, seat, treatment } = request;
  if (request.conversation === undefined) installSkills(treatment, session.host.home, adapter.skills.folder);
  const workspace = filesOf(session.host.workspace);
  const variables = [...Object.keys(session.env), ...PROXY_VARIABLES];
  const invocation = adapter.invoke({
    ...request,
    credential,
    workspace,
    variables,
    skills: Object.keys(treatment.skills),
    servers: installServers(seat, session),
  });
  const files = Object.entries({ ...invocation.files, ...(keyFile ? { [KEY_FILE]: keyFile } : {}) });
  layFiles(
    session.host.home,
    files.map(([path, text]) => ({
      path,
      mode: text?.startsWith('#!') ? '100755' : undefined,
      content: text === null ? null : Buffer.from(text),
    })),
  );
  const cloud = Object.entries(seat.cloud ? CLOUDS[seat.cloud.provider].env(seat.cloud) : {});
  const key = keyFile ? [[VERTEX_KEY_FILE, join(session.seen.home, KEY_FILE)]] : [];
  return { ...invocation, env: { ...Object.fromEntries([...cloud, ...key]), ...access.env, ...invocation.env } };
}

/** Notes what can be known of the treatment before the first turn. */
async function foresee(adapter: Adapter, { session, treatment }: TurnRequest, watch: DeliveryWatch, ask: Ask) {
  const { folder, offered } = adapter.skills;
  const offers = treatment.items.some(({ kind }) => kind === 'skill') ? await offered?.(ask) : null;
  for (const item of treatment.items) {
    const hidden = whyHidden(adapter, item, filesOf(session.host.workspace));
    if (hidden) watch.expected.set(item, hidden);
    else if (item.kind === 'skill' && offers) {
      const listed = offers(join(session.seen.home, folder, item.name, 'SKILL.md'));
      watch.expected.set(item, listed || `${adapter.program} does not list it among its skills`);
    }
  }
}

/** Runs the CLI once, and decides whose doing its ending was. */
export async function takeTurn(
  adapter: Adapter,
  found: string,
  setting: TurnRequest,
  access: Access,
): Promise<TurnReport> {
  const { session, clock, prompt, log, note } = setting;
  // A sandbox shows the installation, but not always the link on PATH.
  const program = realpathSync(found);
  const workspace = filesOf(session.host.workspace);
  const { args, env, stdin = prompt } = prepare(adapter, setting, access);
  const ask: Ask = async (question, stdin) => {
    // A turn that was cut off must still be accounted for.
    const signal = setting.signal.aborted ? undefined : setting.signal;
    const options = { env, stdin, signal, timeout: LONGEST_QUESTION };
    return (await clock.excused(() => session.exec([program, ...question], options))).stdout;
  };
  const before = Object.keys(adapter.ownEdits ?? {}).map((path) => [path, workspace(path)] as const);
  const version = await versionOf(program, ask);
  const detail = setting.conversation === undefined && (await adapter.unapplied?.(setting.seat, ask));
  if (detail && !setting.signal.aborted) return { ...notStarted('cannot-start', detail), version };

  const watch = new DeliveryWatch(setting);
  if (setting.conversation === undefined) await foresee(adapter, setting, watch, ask);

  const allowed = clock.remaining;
  const progress = new Progress();
  const noteAndCheck = watchOwnSandbox(setting, progress);
  const reader = adapter.reader({
    ...setting,
    progress,
    sandboxed: session.sandboxed,
    note(happening) {
      watch.see(happening);
      noteAndCheck(happening);
    },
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
    watch.poll();
    const stall = progress.refusal ?? progress.exhausted(retries()) ?? progress.stalled(longestSilence());
    if (stall) givenUp.abort(stall);
  }, POLL_MS);
  const result = await session
    .exec([program, ...args], {
      stdin,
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
  for (const [path, was] of before) {
    const now = workspace(path);
    const restored = now === null || now === was ? now : (adapter.ownEdits?.[path]?.(was, now) ?? null);
    if (restored !== now)
      layFiles(session.host.workspace, [{ path, content: restored === null ? null : Buffer.from(restored) }]);
  }
  if (reading.ending?.status === 'ok' && reading.ending.detail) note({ type: 'notice', text: reading.ending.detail });
  if (events.dropped > 0) note({ type: 'notice', text: `${events.dropped} of the CLI's lines were not events.` });
  for (const call of calls) note({ type: 'usage', ...call });
  const delivered = watch.report(
    (item) => reader.loaded?.(item) ?? null,
    progress.acted || calls.length > 0 || reading.reply !== '',
  );
  for (const item of delivered ?? []) item.detail &&= setting.redactor.text(item.detail);
  const report = { version, delivered, ...progress.models, ...reading, ...meterCalls(calls, whole) };
  if (progress.refusal) return { ...report, ending: progress.refusal };
  if (result.exitCode !== null || reading.ending)
    return { ...report, ending: endingOf(adapter, reading, progress, result) };
  if (givenUp.signal.aborted) return { ...report, ending: givenUp.signal.reason };
  return { ...report, ending: waiting ?? 'cut-off' };
}
