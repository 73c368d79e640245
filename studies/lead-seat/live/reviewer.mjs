// Scripted reviewers, not models. Each looks for one thing in the work.
import { readFileSync } from 'node:fs';

const SEATS = {
  storage: { file: 'sqlite.mjs', flaw: 'throw', level: 'must', text: 'Offboarding twice throws.' },
  ui: { file: 'ui.mjs', flaw: 'invalid', level: 'should', text: 'The owner was not asked for this word.' },
};

const { flaw, ...finding } = SEATS[process.argv[2]];
console.log(JSON.stringify({ findings: readFileSync(finding.file, 'utf8').includes(flaw) ? [finding] : [] }));
