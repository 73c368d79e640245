import { FIX } from '../support/study.js';

export const CHECKS = {
  acceptance: { run: 'sh "$@"', format: 'tap' },
  suite: { run: 'echo "value is $(cat value.txt)"; grep -q fixed value.txt' },
};

/** Shell that appends lines that no other turn writes. */
export const lines = (count, form = 'call(%s, %s);') =>
  `for n in $(seq ${count}); do printf '${form}\\n' "$TRIAL_TURN" "$n" >> work.js; done`;

export const fixAt = (turn) => `if [ "$TRIAL_TURN" -ge ${turn} ]; then ${FIX}; fi`;

export const supervised = (options = {}) => ({ uses: 'agent', with: { until: 'suite', ...options } });

export const promptsOf = (study, arm) => study.transcript(arm).filter(({ type }) => type === 'prompt');

export const journalOf = (trial, ...kinds) => trial.journal.filter(({ kind }) => kinds.includes(kind));
