import { join } from 'node:path';
import { randomName } from '../base/scratch.js';
import { lastWords } from '../base/text.js';
import { meterCalls } from '../receipts/usage.js';
import type { ExecResult } from '../sandbox/session.js';
import { type Driver, EMPTY_TURN, type TurnReport } from './driver.js';
import { EventFile, POLL_MS } from './event-file.js';

function endingOf({ exitCode, stderr }: ExecResult, isEmptyTurn: boolean): TurnReport['ending'] {
  if (exitCode === null) return 'cut-off';
  if (exitCode === 0 && isEmptyTurn) return EMPTY_TURN;
  if (exitCode === 0) return { status: 'ok' };
  const detail = `The command exited with ${exitCode}. ${lastWords(stderr)}`.trim();
  return exitCode === 126 || exitCode === 127
    ? { status: 'fault', reason: 'cannot-start', detail, data: { exitCode } }
    : { status: 'fail', reason: 'crashed', detail };
}

/** Any shell command: the prompt on stdin, the reply on stdout. */
export const command: Driver = {
  needs: () => ({ hosts: [], mounts: [] }),
  prerequisites: async () => [],

  async turn({ seat, session, prompt, turn, signal, log, note, keepReading }) {
    const name = `events-${randomName()}.jsonl`;
    const events = new EventFile(join(session.host.own, name), note);
    const env = {
      TRIAL_TURN: String(turn),
      TRIAL_EVENTS: join(session.seen.own, name),
      ...(seat.model === undefined ? {} : { TRIAL_MODEL: seat.model }),
    };
    const poll = setInterval(() => events.read(), POLL_MS);
    const result = await session
      .exec(seat.run ?? '', { stdin: prompt, env, signal, log })
      .finally(() => clearInterval(poll));
    events.read();
    events.lines.end();

    const { calls, fault } = events.collect();
    keepReading?.(events);
    if (result.cut > 0) note({ type: 'notice', text: `${result.cut} bytes were cut from the middle of the output.` });
    if (result.stdout !== '') note({ type: 'reply', text: result.stdout });
    const isSilent = result.stdout.trim() === '' && !events.hasToolCall;
    return {
      ending: fault ?? endingOf(result, isSilent && seat.emptyTurn === 'fault'),
      reply: result.stdout,
      ...meterCalls(calls, result.exitCode !== null && !events.isCut),
    };
  },
};
