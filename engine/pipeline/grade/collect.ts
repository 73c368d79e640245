import { extname } from 'node:path';
import { readIfPresent } from '../../base/files.js';
import { LIMITS } from '../../base/limits.js';
import { MODE } from '../../git/listing.js';
import { toRaw } from '../../git/raw-path.js';
import type { CollectedTable } from '../../receipts/data.js';
import type { Evidence } from '../../receipts/store.js';
import { readAnyTable } from '../../spec/sheets/any-table.js';
import type { Attempt } from '../bench/attempt.js';
import { Site } from '../bench/site.js';

const OUT = '$TRIAL_OUT/';
const LISTED = { rows: 200, columns: 30, characters: 500 };

/** Reads the tables that an attempt left, from its diff and its kept files. They decide nothing. */
export async function collectTables({ bench, job, state }: Attempt, evidence: Evidence): Promise<CollectedTable[]> {
  const { captured } = state;
  const site = await Site.of(bench, job.prepared);
  const changes =
    captured && !captured.unappliable ? await site.baseline.changesIn(bench.store.read(captured.full)) : null;
  const contentAt = (path: string): Buffer | undefined => {
    if (path.startsWith(OUT))
      return readIfPresent(bench.store.path(`${state.dir}/out/${path.slice(OUT.length)}`), LIMITS.outBytes)?.data;
    const file = changes?.get(toRaw(path.replace(/^\.\//, '')));
    return file?.mode === MODE.link ? undefined : file?.content;
  };

  return Object.entries(bench.spec.collect).map(([name, path]) => {
    const found = contentAt(path);
    if (!found) return { name, file: null, columns: [], rows: [], moreRows: 0, problem: null };
    const content = bench.redactor.bytes(found);
    const { columns, rows, problem } = readAnyTable(content);
    const cut = (cells: string[]) => cells.slice(0, LISTED.columns).map((cell) => cell.slice(0, LISTED.characters));
    return {
      name,
      file: evidence.write(`tables/${name}${extname(path)}`, content).path,
      columns: cut(columns),
      rows: rows.slice(0, LISTED.rows).map(cut),
      moreRows: Math.max(0, rows.length - LISTED.rows),
      problem,
    };
  });
}
