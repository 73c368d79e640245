import { dirname } from 'node:path';
import { makeWorkFolder, randomName } from '../../base/scratch.js';
import { removeTree } from '../../git/tree-copy.js';
import { tryLock } from '../../receipts/lock.js';
import { Store } from '../../receipts/store.js';
import { writeSnapshot } from '../../spec/snapshot.js';
import type { Study } from '../../spec/types.js';
import { Bench, type BenchOptions } from './bench.js';

type Options = Pick<BenchOptions, 'registry' | 'bwrap'> & {
  signal?: AbortSignal;
  /** Folders to hide, besides the study's. */
  hide?: string[];
};

/** Gives `use` a bench for work that leaves no root. */
export async function withScratchBench<T>(study: Study, options: Options, use: (bench: Bench) => Promise<T>) {
  const { registry, bwrap, hide = [], signal = new AbortController().signal } = options;
  const store = new Store(makeWorkFolder('benches', randomName()));
  let bench: Bench | undefined;
  try {
    // The lock tells `clean` that this folder is in use.
    tryLock(store.root);
    writeSnapshot(study, store.root);
    const hidden = { places: [dirname(study.file), ...hide], answers: [] };
    bench = new Bench({ spec: study.spec, store, registry, bwrap, hidden, signal });
    return await use(bench);
  } finally {
    await bench?.close();
    await removeTree(store.root);
  }
}
