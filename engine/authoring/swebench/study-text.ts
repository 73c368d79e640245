import { Document, isMap, isSeq, visit } from 'yaml';
import { SCHEMA_LINE } from '../study-folder.js';

const ON_ONE_LINE = ['oracle', 'noop', 'prompt', 'patch', 'tags', 'tests', 'fixtures', 'protect', 'env', 'mounts'];
const SPACED = ['isolation', 'checks', 'gates', 'arms', 'cells', 'inputs'];

const COMMENTS: Record<string, string> = {
  isolation: ' With "ancestors", the root would keep a pack of the whole history for each instance.',
  checks: ' The tests need each repository\'s dependencies. "setup", here or in a cell, can install them.',
  gates: ' Without blind-prompt: a problem statement may quote its fix.',
};

/** Lays a study out for a person to edit. */
export function studyText(study: object): string {
  const document = new Document(study, { aliasDuplicateObjects: false });
  visit(document, {
    Pair(_key, pair, path) {
      const [key, { value }] = [String(pair.key), pair];
      if (ON_ONE_LINE.includes(key) && (isMap(value) || (isSeq(value) && value.items.length <= 3))) value.flow = true;
      if (path.at(-1) === document.contents && SPACED.includes(key))
        pair.key = Object.assign(document.createNode(key), { spaceBefore: true, commentBefore: COMMENTS[key] });
    },
  });
  return `${SCHEMA_LINE}\n${document.toString({ lineWidth: 0 })}`;
}
