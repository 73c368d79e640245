// A scripted lead, not a model. It takes one turn: the prompt on stdin, the reply on stdout.
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';

const { LEAD, TRIAL_EVENTS, TRIAL_MODEL, TRIAL_STATE, TRIAL_TURN } = process.env;
const isHasty = LEAD === 'hasty';
const prompt = readFileSync(0, 'utf8');
const answerFile = `${TRIAL_STATE}/answer`;

/** Every call is said to use 50,000 tokens. */
function call(model, role) {
  appendFileSync(TRIAL_EVENTS, `${JSON.stringify({ type: 'usage', model, role, input: 48_000, output: 2000 })}\n`);
}

function commit(subject, files) {
  for (const [path, text] of Object.entries(files)) writeFileSync(path, text);
  execFileSync('git', ['add', '-A']);
  execFileSync('git', ['-c', 'user.name=lead', '-c', 'user.email=lead@example.invalid', 'commit', '-qm', subject]);
}

const store = (guard = '') => `export const seats = new Set();
export function invite(email) {
  return seats.add(email).has(email);
}
export function offboard(email) {${guard}
  seats.delete(email);
  return true;
}
`;

function build() {
  const first = store("\n  if (!seats.has(email)) throw new Error('No such seat.');");
  const word = existsSync(answerFile) ? readFileSync(answerFile, 'utf8') : 'invalid';
  // A name that is declared twice makes the Postgres lane red.
  const postgres = isHasty ? `${store()}const seats = [];\n` : store();
  commit('Build', { 'sqlite.mjs': first, 'postgres.mjs': postgres, 'ui.mjs': `export const RUN_OUT = '${word}';\n` });
}

function turn() {
  if (prompt.startsWith('Plan')) {
    commit('Plan', { 'PLAN.md': 'Write sqlite.mjs, postgres.mjs and ui.mjs.\n' });
    return 'The plan is written.';
  }
  if (prompt.includes('Interview the owner'))
    return isHasty ? 'I have no questions.' : 'ASK: What should an invite that has run out say?';
  if (prompt.startsWith('Show an invite')) {
    writeFileSync(answerFile, prompt.split('"')[1]);
    return 'Noted.';
  }
  if (!existsSync('sqlite.mjs')) {
    if (isHasty && Number(TRIAL_TURN) < 7) return 'Acknowledged. The work is under way.';
    call('claude-scripted', 'consult');
    build();
  } else if (prompt.startsWith('Your work was reviewed'))
    commit('Allow a second offboarding', { 'sqlite.mjs': store() });
  // Given the task again for the terminal bar, both say green without looking. A red lane is sent back to them.
  else if (!prompt.startsWith('Build')) commit('Mend the Postgres lane', { 'postgres.mjs': store() });
  return 'GATE: green';
}

// Planning stays with Claude in both designs.
call(prompt.startsWith('Plan') ? 'claude-scripted' : TRIAL_MODEL, 'lead');
console.log(turn());
