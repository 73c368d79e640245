import { type FilePatch, parsePatch } from '../../git/patch.js';
import { classifyTestFile, nameOf, protector, TEST_NAME } from '../../git/protect.js';
import { isListed, type ReadTexts, splitOf } from '../../git/split.js';
import type { History, Tree } from './history.js';
import { splitChange } from './inline-tests.js';
import { sourcesOf } from './limits.js';
import type { Candidate } from './types.js';

/** A changed file, with its text at base and with the oracle. */
export interface EditedFile extends FilePatch {
  before: string;
  after: string;
}

/** A candidate's change, read in full. */
export interface Change {
  base: Tree;
  oracle: Tree;
  patch: Buffer;
  sources: EditedFile[];
  /** Tests, with their helpers and data. A Rust file's test modules are here, and the rest of it is a source. */
  tests: EditedFile[];
  /** All that the source diff leaves out: the above, and the runner's configuration. */
  hidden: string[];
}

/** The changed files that lie in a folder named `test`, and are product code all the same. */
async function productAmong(changed: string[], oracle: Tree, read: ReadTexts): Promise<string[]> {
  // Finding out takes a reading of the whole tree.
  const doubtful = changed.filter((path) => /(?<!^|src)\/tests?\//.test(path) && !TEST_NAME.test(nameOf(path)));
  if (doubtful.length === 0) return [];
  const { product } = await splitOf([...oracle.paths], changed, read);
  return doubtful.filter((path) => isListed(product, path));
}

export async function readChange(history: History, candidate: Candidate): Promise<Change> {
  const [base, oracle, patch] = await Promise.all([
    history.tree(candidate.base),
    history.tree(candidate.oracle),
    history.source.patch(candidate.base, candidate.oracle),
  ]);
  const files = parsePatch(patch).filter(({ binary }) => !binary);
  const changed = candidate.changed.map(({ path }) => path);
  const product = await productAmong(changed, oracle, (paths) => history.texts(candidate.oracle, paths));
  const sources = new Set([...sourcesOf(candidate.changed).map(({ path }) => path), ...product]);
  const read = async (wanted: (path: string) => boolean) => {
    const edited: EditedFile[] = [];
    for (const file of files.filter(({ path }) => wanted(path))) {
      edited.push({ ...file, before: await base.read(file.path), after: await oracle.read(file.path) });
    }
    return edited;
  };
  const mixed = new Set(candidate.changed.flatMap(({ path, inlineTests }) => (inlineTests ? path : [])));
  const parts = (await read((path) => mixed.has(path))).map((file) => ({
    file,
    split: splitChange(file.path, file.before, file.after),
  }));
  const partsOf = (kind: 'code' | 'tests') =>
    parts.flatMap(({ file, split }) => (split?.[kind] ? { ...file, ...split[kind] } : []));
  return {
    ...{ base, oracle, patch },
    sources: [...(await read((path) => sources.has(path) && !mixed.has(path))), ...partsOf('code')],
    tests: [...(await read((path) => classifyTestFile(path) !== null && !product.includes(path))), ...partsOf('tests')],
    hidden: changed.filter((path) => !product.includes(path)).filter(protector([])),
  };
}
