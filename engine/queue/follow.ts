import type { Runtime } from '../attempt/attempt.js';
import { oneLine } from '../base/text.js';
import { sleep, stopwatch } from '../base/time.js';
import type { Entry } from '../receipts/receipt.js';
import type { Outstanding } from '../run/dispatch.js';
import { BadObject } from './bucket.js';
import { BucketFolder, type Servers } from './bucket-folder.js';
import { persist } from './outage.js';
import { evidenceFolder, KEEP_SECONDS, KEYS, type Word } from './protocol.js';
import { BadMessage, validMessage } from './validation.js';

const BATCH = 16;
/** A run that is being stopped leaves a silent worker to `resume`. */
const SILENCE_WHEN_STOPPED = 5;

export const say = ({ connection }: Servers, channel: string, word: Word) =>
  connection.atOnce((multi) => multi.hset(KEYS.channel(channel), { word }).expire(KEYS.channel(channel), KEEP_SECONDS));

/**
 * Takes a worker's receipts as they come, each after its files, until its verdict or the run's stop. Returns why the
 * worker must be given up, if it must. `attempt` and `assignment` are the log's own, and move on with each receipt.
 */
export async function follow(
  { runtime, servers, run }: { runtime: Runtime; servers: Servers; run: string },
  { id, attempt, assignment }: Outstanding,
): Promise<string | null> {
  const { connection, patience } = servers;
  const { channel } = assignment;
  const who = `The worker ${oneLine(assignment.worker.name, 80)}`;
  const objects = new BucketFolder(servers, evidenceFolder(run, channel));
  const look = async () => {
    await say(servers, channel, runtime.signal.aborted ? 'stop' : 'go');
    const next = Array.from({ length: BATCH }, (_, index) => String(assignment.received + index));
    return connection.atOnce<[Record<string, string>, (string | null)[]]>((multi) =>
      multi.hgetall(KEYS.channel(channel)).hmget(KEYS.messages(channel), ...next),
    );
  };

  let lastBeat: string | undefined;
  let silence = 0;
  // With a full disk nothing more can be recorded, so the worker had better finish.
  for (let wait = 0.01; !runtime.disk.signal.aborted; wait = Math.min(0.25, wait * 1.5)) {
    const [{ beat, trouble }, texts] = await persist(look, patience);
    if (trouble) patience.notice(`${who} cannot deliver its evidence. ${oneLine(trouble, 400)}`);
    for (const text of texts) {
      if (text === null) break;
      try {
        const message = validMessage(text, attempt, runtime.study.spec);
        if ('end' in message) return `${who} gave up: ${oneLine(message.end, 400)}`;
        await objects.fetch(runtime.recorder.store, message.files);
        runtime.recorder.emit({ ...message, ...id, attempt: attempt.attempt } as Entry);
      } catch (error) {
        if (error instanceof BadMessage)
          return `${who} sent a receipt that was refused: ${oneLine(error.message, 300)}.`;
        if (error instanceof BadObject) return `${who} sent evidence that was refused. ${error.message}`;
        throw error;
      }
      if (!assignment.open) return null;
      [silence, wait] = [0, 0.01];
    }

    if (beat !== lastBeat) [lastBeat, silence] = [beat, 0];
    if (runtime.signal.aborted && silence >= Math.min(SILENCE_WHEN_STOPPED, patience.seconds)) return null;
    if (silence >= patience.seconds) return `${who} was silent for ${patience.seconds} s.`;
    if (silence > patience.seconds / 4)
      patience.notice(`${who} is silent, and is given up after ${patience.seconds} s.`);
    // Only time in which the worker could have been heard counts: not an outage, nor this machine's own sleep.
    const slept = stopwatch();
    await sleep(wait);
    silence += Math.min(slept(), 1);
  }
  return null;
}
