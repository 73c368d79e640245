import type { Observation } from '../../engine/receipts/job.js';
import type { Item } from './listing.js';

const MAX_CHANGES = 50_000;

export const nameOf = ({ probe, id }: Pick<Observation, 'probe' | 'id'>): string => `${probe}/${id}`;

/** Every item that the probes have listed, as it was last seen. */
export class Roster {
  /** Each arrival, change of state and departure, in order. */
  readonly changes: { at: number; name: string; state: string; status: string | null }[] = [];
  /** Work has been seen under way. */
  sawActivity = false;
  /** It has, or it has left a trace, such as a worker that is done. */
  sawWork = false;
  readonly #known = new Map<string, Observation>();

  get observations(): Observation[] {
    return [...this.#known.values()];
  }

  /** The names of those in this state at the last look. */
  named(state: Observation['state']): string[] {
    return this.observations.filter((known) => known.listed && known.state === state).map(nameOf);
  }

  /** Takes one probe's list. Returns whether anything came, went or changed its state. */
  take(probe: string, items: Item[], at: number): boolean {
    let changed = false;
    const note = (name: string, state: string, status: string | null) => {
      changed = true;
      if (this.changes.length < MAX_CHANGES) this.changes.push({ at, name, state, status });
    };
    const ids = new Set(items.map(({ id }) => id));
    for (const known of this.#known.values()) {
      if (known.probe !== probe || !known.listed || ids.has(known.id)) continue;
      known.listed = false;
      note(nameOf(known), 'gone', null);
    }
    for (const { id, state, status, item, ...found } of items) {
      const name = nameOf({ probe, id });
      const before = this.#known.get(name);
      if (!before?.listed || before.status !== status) note(name, state, status);
      const unexpected = [...new Set([...(before?.unexpected ?? []), ...found.unexpected])];
      const seen = { listed: true, firstSeen: before?.firstSeen ?? at, lastSeen: at };
      this.#known.set(name, { probe, id, state, status, ...seen, unexpected, item });
      this.sawActivity ||= state === 'busy' || state === 'blocked';
      this.sawWork ||= state !== 'unused';
    }
    return changed;
  }
}
