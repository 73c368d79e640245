import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { MiB } from './limits.js';
import { packageFile } from './package.js';
import { Refusal } from './refusal.js';

/*
 * The main thread keeps every trial's clock, so work that grows with an agent's output must not run on it. Such work
 * is declared with `threaded`, and its module is listed in engine/thread.ts.
 */

const THREAD = {
  /** Up to this many bytes, starting a thread would cost more than the work. */
  inlineBytes: 64 * 1024,
  /** Larger inputs take turns, so that their memory does not add up. */
  sharedBytes: 8 * MiB,
  heapMiB: 512,
};

/** The work passed its limit of memory or time. The message completes "It gave up because …". */
export class GaveUp extends Error {
  override readonly name = 'GaveUp';
}

type Task = (...args: never[]) => unknown;
type Answer = { value: unknown } | { error: Record<string, unknown> };

const tasks = new Map<string, Task>();
let lastLarge: Promise<unknown> = Promise.resolve();

/** A Buffer reaches another thread as a plain byte array. This restores those in objects, but not those in lists. */
function withBuffers(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length);
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withBuffers(inner)]));
}

function runInThread(name: string, args: unknown[], seconds: number | undefined): Promise<unknown> {
  const worker = new Worker(packageFile('dist/thread/thread.js'), {
    workerData: { name, args },
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: THREAD.heapMiB },
  });
  let timer: NodeJS.Timeout | undefined;
  return new Promise((resolve, reject) => {
    if (seconds) timer = setTimeout(() => reject(new GaveUp(`it took more than ${seconds} s`)), seconds * 1000);
    worker.on('message', (answer: Answer) => {
      if ('value' in answer) return resolve(withBuffers(answer.value));
      if (answer.error.name === 'RangeError') return reject(new GaveUp('its input is too large'));
      reject(Object.assign(answer.error.name === 'Refusal' ? new Refusal('unmet', []) : new Error(), answer.error));
    });
    worker.on('error', (error: NodeJS.ErrnoException) => {
      const isFull = error.code === 'ERR_WORKER_OUT_OF_MEMORY';
      reject(isFull ? new GaveUp(`it needed more than ${THREAD.heapMiB} MiB of memory`) : error);
    });
    worker.on('exit', () => reject(new Error(`The thread for ${name} ended without an answer.`)));
  }).finally(() => {
    clearTimeout(timer);
    return worker.terminate();
  });
}

/**
 * Returns `task` with one more argument in front: the size of its input in bytes. A large input goes to a new thread,
 * so the arguments and the result must be plain data. An error keeps its fields there, but not its class.
 */
export function threaded<Args extends unknown[], Result>(
  name: string,
  task: (...args: Args) => Result | Promise<Result>,
  { seconds }: { seconds?: number } = {},
): (bytes: number, ...args: Args) => Promise<Result> {
  tasks.set(name, task as unknown as Task);
  return async (bytes, ...args) => {
    if (bytes <= THREAD.inlineBytes || !isMainThread) return task(...args);
    const run = () => runInThread(name, args, seconds) as Promise<Result>;
    if (bytes <= THREAD.sharedBytes) return run();
    const turn = lastLarge.then(run);
    lastLarge = turn.then(
      () => {},
      () => {},
    );
    return turn;
  };
}

/** The other side: runs the task that this thread was started for, and sends back what came of it. */
export async function answerTask(cleanUp: () => Promise<void>): Promise<void> {
  const { name, args } = workerData as { name: string; args: unknown[] };
  let answer: Answer;
  try {
    const task = tasks.get(name);
    if (!task) throw new Error(`The module of the task "${name}" is not listed in engine/thread.ts.`);
    answer = { value: await task(...(args.map(withBuffers) as never[])) };
  } catch (error) {
    const { name, message, stack } = error as Error;
    answer = { error: { ...(error as object), name, message, stack } };
  }
  await cleanUp();
  parentPort?.postMessage(answer);
}
