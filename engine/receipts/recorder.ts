import type { Redactor } from '../base/redactor.js';
import type { Emit, Entry } from './receipt.js';
import { Evidence, type Store } from './store.js';

/** Puts what happens on the record. Every receipt of a cell or a trial goes through one, and is redacted here. */
export class Recorder {
  constructor(
    readonly store: Store,
    readonly redactor: Redactor,
    private readonly write: Emit,
  ) {}

  /** Returns the entry as it was recorded. */
  emit = <E extends Entry>(entry: E): E => {
    const redacted = { ...entry, data: this.redactor.json(entry.data) };
    this.write(redacted);
    return redacted;
  };

  /** A new collector for files in a folder of the root. */
  evidence(dir: string): Evidence {
    return new Evidence(this.store, dir);
  }

  /** A recorder for the same root whose receipts go to `write`. */
  to(write: Emit): Recorder {
    return new Recorder(this.store, this.redactor, write);
  }
}
