import type { Baseline } from '../git/baseline.js';
import { MODE } from '../git/listing.js';
import { toText } from '../git/raw-path.js';
import type { Store } from '../receipts/store.js';
import type { CellContext, Change } from '../step/context.js';
import type { ChangedFile } from '../syntax/change.js';
import type { CheckableCell } from '../workspace/prepared-cell.js';

const isText = ({ mode, content }: { mode?: string; content: Buffer }) => mode !== MODE.link && !content.includes(0);

async function readBase(baseline: Baseline, paths: string[]): Promise<Map<string, string>> {
  const wanted = new Set(paths);
  const files = await baseline.filesAfter(null, (path) => wanted.has(path));
  return new Map(files.map(({ path, content }) => [path, content.toString()]));
}

/** The text files that a change's source diff touches. */
export async function readChange(baseline: Baseline, { source }: Change): Promise<ChangedFile[]> {
  const changes = [...(await baseline.changesIn(source))].filter(([, file]) => file === null || isText(file));
  const paths = changes.map(([raw]) => toText(raw));
  const base = await readBase(baseline, paths);
  return changes
    .map(([raw, file]) => ({
      path: toText(raw),
      before: base.get(toText(raw)) ?? null,
      after: file?.content.toString() ?? null,
    }))
    .filter(({ before }) => !before?.includes('\0'));
}

/** The ways in which a gate can read a cell's files. */
export function fileReaders(
  baseline: Baseline,
  cell: CheckableCell,
  store: Store,
): Pick<CellContext, 'readBase' | 'listBase' | 'readChange' | 'readTests'> {
  return {
    readBase: async (paths) => Object.fromEntries(await readBase(baseline, paths)),
    readChange: (change) => readChange(baseline, change),
    async listBase() {
      const paths: string[] = [];
      // Every path is offered, and none is read.
      await baseline.filesAfter(null, (path) => {
        paths.push(path);
        return false;
      });
      return paths;
    },
    readTests() {
      const files = cell.hidden.flatMap(({ path, mode, file }) =>
        file ? [{ path, mode, content: store.read(file) }] : [],
      );
      return Object.fromEntries(files.filter(isText).map(({ path, content }) => [path, content.toString()]));
    },
  };
}
