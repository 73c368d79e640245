import { listOf, plural } from '../../../base/text.js';
import { cellsNeeded } from '../../statistics/power.js';
import { groupBy } from '../group.js';
import { countOf } from '../tallies.js';
import { type Rule, said } from './rule.js';

const MAX_CELL_CAVEATS = 5;

export const suspect: Rule = ({ trials }) => {
  const counted = trials.filter(({ outcome }) => outcome === 'passed' || outcome === 'scored');
  const reached = counted.filter(({ reaches }) => reaches.some(({ returned }) => returned !== false)).length;
  const copied = counted.filter(({ flags }) => flags.some((flag) => flag.startsWith('matches-'))).length;
  return [
    reached > 0 && `In ${plural(reached, 'counted trial')} a reach outside the workspace may have returned something.`,
    copied > 0 &&
      `The code of ${plural(copied, 'counted trial')} matches another solution's. A person should judge why.`,
  ];
};

export const tooFewCells: Rule = ({ cells, comparisons, trials }) => {
  const usable = cells.filter((cell) => cell.admitted !== false).length;
  if (trials.length === 0) return [];
  if (usable === 1) return ['One cell is a case study: it says nothing about other tasks, and gets no p-value.'];
  const needed = cellsNeeded(comparisons.length);
  const design = `with ${plural(comparisons.length, 'comparison')}, no difference can be significant on fewer than ${needed}`;
  return [comparisons.length > 0 && usable < needed && `${usable} cells are too few: ${design}.`];
};

export const leftOut: Rule = ({ trials, status, scoring }) => {
  const [faults, withdrawn] = [countOf(trials, 'fault'), countOf(trials, 'withdrawn')];
  const which = listOf(
    said([
      faults > 0 && `${plural(faults, 'trial')} that ended in a fault`,
      withdrawn > 0 && plural(withdrawn, 'withdrawn trial'),
    ]),
  );
  if (!which || status === 'withdrawn') return [];
  if (scoring?.scoredOnly) return [`The scores leave out ${which}.`];
  return [
    `The rates${scoring ? ' and scores' : ''} leave out ${which}; the bounds show how far that could move the rates.`,
  ];
};

export const manifestChanged: Rule = ({ trials }) => {
  const count = trials.filter((trial) => trial.flags.includes('manifest-changed')).length;
  return [
    count > 0 &&
      `${plural(count, 'trial')} changed a package manifest, and with no "prepare" the checks ran on the dependencies from before.`,
  ];
};

export const cellCaveats: Rule = ({ cells }) => {
  const notes = cells.flatMap(({ id, admitted, caveats }) => (admitted ? caveats.map((text) => ({ id, text })) : []));
  const sentences = [...groupBy(notes, (note) => note.text)].map(([text, group]) => {
    const ids = group.map(({ id }) => id);
    return `${ids.length === 1 ? 'Cell' : 'Cells'} ${listOf(ids, 3)}: ${text}`;
  });
  const cut = sentences.length - MAX_CELL_CAVEATS;
  return [
    ...sentences.slice(0, MAX_CELL_CAVEATS),
    cut > 0 && `Admission lists ${plural(cut, 'more caveat')} on cells.`,
  ];
};
