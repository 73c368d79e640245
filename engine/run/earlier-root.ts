import { basename } from 'node:path';
import { FileLedger, readChain } from '../receipts/chain.js';
import type { FileRef } from '../receipts/data.js';
import { carriedIn, type DataOf, type Entry, type Receipt } from '../receipts/receipt.js';
import { type RunState, type TrialId, trialKey } from '../receipts/state.js';
import { Evidence, Store } from '../receipts/store.js';
import type { Started } from '../scoring/results/run.js';
import type { Spec } from '../spec/types.js';
import { openRoot } from './root.js';

/** The receipts of each trial, and the digest that each file should have. */
interface Index {
  byTrial: Map<string, Receipt[]>;
  ledger: FileLedger;
}

function indexOf(root: string): Index {
  const byTrial = new Map<string, Receipt[]>();
  const ledger = new FileLedger();
  readChain(root, (receipt) => {
    ledger.take(receipt);
    const { cell, arm, repeat } = receipt;
    if (cell === null || arm === null || repeat === null) return;
    const key = trialKey({ cell, arm, repeat });
    byTrial.set(key, [...(byTrial.get(key) ?? []), ...(receipt.type === 'reused' ? carriedIn(receipt) : [receipt])]);
  });
  return { byTrial, ledger };
}

/** Another run, from which trials are carried into a new root. It is only read. */
export class EarlierRoot {
  readonly store: Store;
  readonly spec: Spec;
  readonly state: RunState;
  readonly started: Started;
  #index: Index | undefined;

  constructor(root: string) {
    this.store = new Store(root);
    const { spec, state, started } = openRoot(this.store.root);
    this.spec = spec;
    this.state = state;
    this.started = started;
  }

  /** Where a trial's work was really done: here, or in a run that this one took it from. */
  originOf(id: TrialId): DataOf<'reused'>['from'] {
    const processes = [this.started, ...this.state.resumes];
    const trial = this.state.trials.get(trialKey(id));
    const workers = trial?.attempts.flatMap(({ assignments }) => assignments.map(({ worker }) => worker)) ?? [];
    return (
      trial?.reused ?? {
        run: this.started.id,
        root: basename(this.store.root),
        sandboxed: [...processes, ...workers].every(({ sandboxed }) => sandboxed),
        toolchain: this.started.toolchain,
      }
    );
  }

  /**
   * Copies a trial's evidence into `to`, checking each digest, and returns the one receipt that carries its receipts.
   * One receipt, so that a crash cannot leave half a trial that would be paid for again.
   */
  carry(id: TrialId, to: Store, keep: (receipt: Receipt) => boolean = () => true): Entry {
    const receipts = (this.#indexed.byTrial.get(trialKey(id)) ?? []).filter(keep);
    const paths = new Set(receipts.flatMap(({ files }) => Object.keys(files)));
    const data = { from: this.originOf(id), receipts: receipts.map(({ seq, prev, ...rest }) => rest) };
    return { type: 'reused', ...id, data, files: this.copy(this.#listed([...paths]), to) };
  }

  /** Copies files into `to`, checking each digest, and returns the `files` of a receipt. */
  copy(refs: FileRef[], to: Store): Record<string, string> {
    const evidence = new Evidence(to, '.');
    for (const ref of refs) evidence.copy(ref.path, this.store.verified(ref));
    return evidence.take();
  }

  copyFolder(dir: string, to: Store): Record<string, string> {
    return this.copy(
      this.#listed([...this.#indexed.ledger.files.keys()].filter((path) => path.startsWith(`${dir}/`))),
      to,
    );
  }

  #listed(paths: string[]): FileRef[] {
    return paths.flatMap((path) => {
      const sha256 = this.#indexed.ledger.files.get(path)?.sha256;
      return sha256 ? { path, sha256 } : [];
    });
  }

  /** The log is read again only if something is carried. */
  get #indexed(): Index {
    this.#index ??= indexOf(this.store.root);
    return this.#index;
  }
}
