import type { Finding, Path } from '../finding.js';
import { writtenChecks } from './cells.js';
import type { Rule } from './rule.js';

type Named = { name: string | undefined; path: Path };

/** Names become folders, and on macOS two that differ only in case are one folder. */
function* repeated(kind: string, names: Named[]): Iterable<Finding> {
  const seen = new Map<string, string>();
  for (const { name, path } of names) {
    if (name === undefined) continue;
    const first = seen.get(name.toLowerCase());
    if (first === undefined) seen.set(name.toLowerCase(), name);
    else {
      const message =
        first === name ? `Two ${kind} are named ${name}.` : `The ${kind} ${first} and ${name} differ only in case.`;
      yield { path, message, remedy: 'Rename one of them.' };
    }
  }
}

const keysOf = (map: object | undefined, path: Path): Named[] =>
  Object.keys(map ?? {}).map((name) => ({ name, path: [...path, name] }));

export const namesAreUnique: Rule = function* ({ authored, spec }) {
  const ids = spec.cells.map(({ id }, index) => ({ name: id, path: ['cells', index, 'id'] }));
  yield* repeated('cells', ids);
  for (const key of ['arms', 'checks', 'services'] as const) yield* repeated(key, keysOf(authored[key], [key]));
  for (const [index, cell] of spec.cells.entries()) {
    const own = authored.cells[index]?.checks ?? {};
    const findings = repeated('checks', keysOf(cell.checks, ['cells', index, 'checks']));
    yield* [...findings].filter(({ path }) => Object.hasOwn(own, String(path.at(-1))));
  }
  for (const [{ services }, path] of writtenChecks(authored)) {
    if (!Array.isArray(services)) yield* repeated('services', keysOf(services, [...path, 'services']));
  }
  for (const list of ['gates', 'phases', 'graders'] as const) {
    const names = spec[list].map(({ name }, index) => ({ name, path: [list, index, 'name'] }));
    yield* repeated(list, names);
  }
};
