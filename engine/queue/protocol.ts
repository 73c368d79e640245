import { Type } from '@sinclair/typebox';
import type { Job } from '../attempt/attempt.js';
import { Closed, Nullable } from '../base/shape.js';
import { Assigned } from '../receipts/assignments.js';
import type { FileRef } from '../receipts/data.js';
import type { Entry } from '../receipts/receipt.js';
import type { Hidden } from '../sandbox/view.js';

/*
 * The coordinator posts an order as a BullMQ job. The worker that gets it makes ready, which costs nothing, and sends
 * an offer. The coordinator writes `assigned`, and only then says `go`. So whatever Redis repeats or forgets, no agent
 * starts without a receipt, and none starts twice for one.
 */

export const BULL = { name: 'trials', prefix: 'fairtrial' };

export const KEYS = {
  /** The workers' ids, each scored with the time until which it counts as listening. */
  workers: 'fairtrial:workers',
  /** It exists while the coordinator wants offers for an order. */
  wanted: (order: string) => `fairtrial:wanted:${order}`,
  offer: (order: string) => `fairtrial:offer:${order}`,
  /** A worker's id -> why it cannot take the order. */
  declines: (order: string) => `fairtrial:declines:${order}`,
  /** The coordinator's `word`, and the worker's `beat` and `trouble`. */
  channel: (channel: string) => `fairtrial:channel:${channel}`,
  /** A number from 0 -> a message. Sending one twice does no harm. */
  messages: (channel: string) => `fairtrial:messages:${channel}`,
  /** A run's channels that are not yet closed. */
  channels: (run: string) => `fairtrial:channels:${run}`,
  /** The digests in one folder of the store. */
  objects: (folder: string) => `fairtrial:objects:${folder}`,
};

/** How long the keys of a run last if it is never resumed. */
export const KEEP_SECONDS = 14 * 24 * 3600;

/** `filed`: the root has the work, on disk. `dropped`: it never will, so the worker keeps what it has. */
export type Word = 'go' | 'stop' | 'filed' | 'dropped';

/** `id` and `engine` keep their meaning in every version, so that any worker can decline any order. */
export interface Order {
  id: string;
  engine: string;
  run: string;
  store: string;
  patience: number;
  /** The digest of a `Snapshot`. */
  snapshot: string;
  /** The coordinator's own paths, in case a worker has them too. */
  hidden: Hidden;
  /** The prepared cell. */
  cell: FileRef;
  /** The attempt's evidence so far, by path, if it only needs grading. */
  files: Record<string, string>;
  job: Omit<Job, 'prepared'>;
}

/** The files that a root starts with. */
export interface Snapshot {
  files: Record<string, string>;
  executable: string[];
}

export const Offer = Closed({
  ...Assigned.properties,
  channel: Type.String({ pattern: '^[0-9a-f]{24}$' }),
  scratch: Nullable(Type.String({ pattern: '^/.*/attempts/[0-9a-f]{12}$' })),
});
export type Offer = typeof Offer.static;

/** A receipt names no trial: its channel does. `end` says why no verdict will come. */
export type Message = Pick<Required<Entry>, 'type' | 'at' | 'step' | 'data' | 'files'> | { end: string };

export const evidenceFolder = (run: string, channel: string): string => `${run}-${channel}`;

export const nameOf = ({ cell, arm, repeat }: Order['job']): string => `${cell} ${arm} #${repeat}`;
