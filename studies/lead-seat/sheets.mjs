// Writes the checklist and both mark sheets, beside this file. The ids of the unmet and partial items are the
// published ones. Levels, exclusions and which item has which cause are not published: they are made up to fit.
import { writeFileSync } from 'node:fs';

const ITEMS = 326;
/** The first seed whose levels give both published conformances and totals. */
const SEED = 22;

const TREES = {
  opus: {
    excluded: 13,
    partial: [79, 85, 87, 161, 303],
    unmet: {
      'Lists for scoped seats were deferred': [86, 88, 125],
      'Accept does not reuse the shared authorization': [137],
      'Member removal has a race in Postgres': [166],
      'Offboarding is not one transaction': [172],
      'Removal is not idempotent': [178],
      'The audit of a rate trip cannot be reached': [231],
      'Access errors all read the same': [54],
      'The switcher offers every business to a scoped seat': [316],
    },
  },
  terra: {
    excluded: 20,
    partial: [85, 87, 94, 161],
    unmet: {
      'Accept has no typed outcomes': [306, 307, 308],
      'The seats table lacks email and role': [225, 226],
      'An unknown principal skips the rate budget': [122],
      'The design interview was skipped': [312],
      'Accept does not reuse the shared authorization': [137],
    },
  },
};

const ids = Array.from({ length: ITEMS }, (_, index) => index + 1);
const write = (name, head, rows) =>
  writeFileSync(
    new URL(name, import.meta.url),
    ['A reconstruction: not the original data', head, ...rows, ''].join('\n'),
  );

let state = SEED;
function nextLevel() {
  state = (state * 48271) % 2147483647;
  return ['MUST', 'MUST', 'MUST', 'SHOULD', 'SHOULD', 'COULD'][state % 6];
}

write(
  'checklist.csv',
  'id,level,text',
  ids.map((id) => `${id},${nextLevel()},Stand-in for item ${id}`),
);

for (const [arm, { excluded, partial, unmet }] of Object.entries(TREES)) {
  const rowOf = (id) => {
    const cause = Object.keys(unmet).find((known) => unmet[known].includes(id));
    if (cause) return `${id},unmet,,${cause}`;
    if (id <= excluded) return `${id},excluded,The harness ruled it out,`;
    return `${id},${partial.includes(id) ? 'partial' : 'met'},,`;
  };
  write(`${arm}-marks.csv`, 'id,mark,note,cause', ids.map(rowOf));
}
