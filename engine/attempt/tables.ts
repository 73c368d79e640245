import { extname } from 'node:path';
import { bytesOf, type Content, contentOf } from '../base/content.js';
import { isFile } from '../base/files.js';
import { Redactor } from '../base/redactor.js';
import { GaveUp, threaded } from '../base/thread.js';
import { MODE } from '../git/listing.js';
import { toRaw } from '../git/raw-path.js';
import type { CollectedTable } from '../receipts/data.js';
import { Evidence, Store } from '../receipts/store.js';
import type { Attempt, Runtime } from './attempt.js';

const OUT = '$TRIAL_OUT/';
const LISTED = { rows: 200, columns: 30, characters: 500 };
const NO_TABLE = { file: null, columns: [], rows: [], moreRows: 0, problem: null };

const saveTable = threaded(
  'table',
  async (found: Content, name: string, secrets: string[], root: string, dir: string) => {
    const { readAnyTable } = await import('../spec/sheets/grids.js');
    const evidence = new Evidence(new Store(root), dir);
    const content = Redactor.of(secrets).bytes(bytesOf(found));
    const { columns, rows, problem } = readAnyTable(content);
    const cut = (cells: string[]) => cells.slice(0, LISTED.columns).map((cell) => cell.slice(0, LISTED.characters));
    const table = {
      file: evidence.write(name, content).path,
      columns: cut(columns),
      rows: rows.slice(0, LISTED.rows).map(cut),
      moreRows: Math.max(0, rows.length - LISTED.rows),
      problem,
    };
    return { table, files: evidence.take() };
  },
  { seconds: 120 },
);

/** Reads the tables that an attempt left, from its diff and its kept files. They decide nothing. */
export async function collectTables(
  runtime: Runtime,
  { job, state }: Attempt,
  evidence: Evidence,
): Promise<CollectedTable[]> {
  const { store, redactor } = runtime.recorder;
  const { captured } = state;
  const wanted = Object.entries(runtime.study.spec.collect).map(([name, path]) => ({
    name,
    path: path.replace(/^\.\//, ''),
  }));
  const { baseline } = await runtime.workspaces.startTree(job.prepared);
  const paths = wanted.map(({ path }) => path);
  const changes =
    captured && !captured.unappliable ? await baseline.changesIn(await store.open(captured.full), paths) : null;
  const contentAt = (path: string): Content | undefined => {
    if (path.startsWith(OUT)) {
      const kept = store.path(`${state.dir}/out/${path.slice(OUT.length)}`);
      return isFile(kept) ? contentOf(kept) : undefined;
    }
    const file = changes?.get(toRaw(path));
    return file?.mode === MODE.link ? undefined : file?.content;
  };

  const tables: CollectedTable[] = [];
  for (const { name, path } of wanted) {
    const found = contentAt(path);
    const file = `tables/${name}${extname(path)}`;
    try {
      const saved = found && (await saveTable(found.length, found, file, redactor.secrets, store.root, evidence.dir));
      evidence.include(saved?.files ?? {});
      tables.push({ name, ...(saved?.table ?? NO_TABLE) });
    } catch (error) {
      if (!(error instanceof GaveUp)) throw error;
      tables.push({ name, ...NO_TABLE, problem: `Reading it gave up, because ${error.message}.` });
    }
  }
  return tables;
}
