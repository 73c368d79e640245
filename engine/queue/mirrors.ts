import { type Host, Mirror } from './mirror.js';
import type { Order } from './protocol.js';
import type { Shelf } from './shelf.js';

/** A run that has sent nothing for so long has probably ended. If not, its cells are set up again. */
const IDLE_MS = 5 * 60_000;

interface Kept {
  snapshot: string;
  opening: Promise<Mirror>;
  mirror?: Mirror;
  failed?: boolean;
  users: number;
  usedAt: number;
}

const isSpent = ({ failed, mirror }: Kept): boolean => failed === true || mirror?.bench.signal.aborted === true;

/** One mirror for each run that a worker serves. */
export class Mirrors {
  readonly #kept = new Set<Kept>();

  constructor(private readonly host: Host) {}

  async use<T>(order: Order, shelf: Shelf, task: (mirror: Mirror) => Promise<T>): Promise<T> {
    const known = [...this.#kept].find((kept) => kept.snapshot === order.snapshot && !isSpent(kept));
    const kept = known ?? {
      snapshot: order.snapshot,
      opening: Mirror.open(order, shelf, this.host),
      users: 0,
      usedAt: 0,
    };
    this.#kept.add(kept);
    kept.users += 1;
    try {
      kept.mirror = await kept.opening;
      return await task(kept.mirror);
    } finally {
      Object.assign(kept, { users: kept.users - 1, usedAt: Date.now(), failed: !kept.mirror });
    }
  }

  /** Closes those that are idle, or that were stopped. */
  async sweep(): Promise<void> {
    for (const kept of this.#kept) {
      if (kept.users > 0 || !(isSpent(kept) || Date.now() - kept.usedAt > IDLE_MS)) continue;
      this.#kept.delete(kept);
      await kept.mirror?.close();
    }
  }
}
