import { scripted } from './study.js';

export const CHECKLIST = 'id,level,text\n1,MUST,The value is fixed\n2,SHOULD,=It is documented\n3,COULD,It is fast\n';

/** A scripted judge. It marks the first item by reading the tree, and the others by `$OTHERS`. */
export const JUDGE = `import { readFileSync } from 'node:fs';
const prompt = readFileSync(0, 'utf8');
const items = prompt.split('## Items')[1].split('\\n').filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
const fixed = readFileSync('value.txt', 'utf8') === 'fixed\\n';
const mark = ({ id }) => (id === '1' ? (fixed ? 'met' : 'unmet') : (process.env.OTHERS ?? 'partial'));
console.log('Done.', JSON.stringify({ marks: items.map((item) => ({ id: item.id, mark: mark(item), evidence: 'value.txt:1' })) }));
`;
export const JUDGE_RUN = 'node "$TRIAL_INPUTS/judge.mjs"';
export const judge = (more) => scripted(JUDGE_RUN, more);

/** A framework of 12 points, 2 for each unit of the checklist's weight. */
export const framework = (judges, more) => ({
  total: 12,
  categories: { quality: { A1: { points: 12, checklist: { file: 'checklist.csv' } } } },
  judges,
  ...more,
});

export const JUDGING_FILES = { 'checklist.csv': CHECKLIST, 'judge.mjs': JUDGE };
