import { relative } from 'node:path';
import { isWithin } from '../../base/files.js';
import { telltaleLines } from '../../checks/quotes.js';
import { parsePatch } from '../../git/patch.js';
import type { Change } from '../../step/context.js';
import type { Bench } from '../bench/bench.js';
import { findLines } from '../bench/search.js';
import type { Site } from '../bench/site.js';

const LINES_SOUGHT = 200;
const PLACES_NAMED = 3;

/** Looks for the oracle's added code in what setup installed and in the agent's mounts. Each find is a caveat. */
export async function findAnswer(bench: Bench, site: Site, oracle: Change): Promise<string[]> {
  const { mounts } = bench.spec.isolation;
  const { tree } = site.baseline;
  const installed = site.cell.setup === null ? [] : [tree, site.home];
  const sought = telltaleLines(parsePatch(oracle.source)).slice(0, LINES_SOUGHT);
  if (sought.length === 0 || installed.length + mounts.length === 0) return [];

  const found = await findLines(
    [...installed, ...mounts],
    sought.map(({ line }) => line),
  );
  const atBase = await site.baseline.filesAfter(null, (path) => found.has(`${tree}/${path}`));
  for (const { path } of atBase) found.delete(`${tree}/${path}`);
  const shown = (file: string) =>
    isWithin(tree, file) ? relative(tree, file) : isWithin(site.home, file) ? `~/${relative(site.home, file)}` : file;
  const visible = (file: string) => shown(file) !== file || !bench.machine.view.conceals(file, mounts);

  return [...new Set(sought.map(({ path }) => path))]
    .flatMap((path) => {
      const lines = sought.filter((entry) => entry.path === path);
      return [...found].flatMap(([file, held]) => {
        const count = lines.filter(({ line }) => held.has(line)).length;
        if (count * 2 < lines.length || !visible(file)) return [];
        return `The agent can read ${shown(file)}, which holds ${count} of the ${lines.length} distinctive lines that the oracle adds to ${path}.`;
      });
    })
    .sort()
    .slice(0, PLACES_NAMED);
}
