import { emptyState, fold } from '../../engine/receipts/state.js';
import { buildResults } from '../../engine/scoring/results/build.js';

/* Receipts written by hand, for tests of what is made from them. */

export const toolchain = { engine: '0.1.0', node: '20.11.0', git: '2.39.5', os: 'linux', sandbox: 'bubblewrap' };
export const sitting = { toolchain, sandboxed: true, caveats: [], jobs: 1 };

export const usage = (input, output, cost = null) => ({ input, cacheRead: 0, cacheWrite: 0, output, cost });

export const turn = (used, more = {}) => ({
  turn: 1,
  role: 'arm',
  kind: 'prompt',
  seconds: 1,
  ending: { status: 'ok' },
  reply: '',
  usage: used,
  partial: false,
  costSource: used?.cost == null ? null : 'agent',
  ...more,
});

const OUTCOMES = {
  P: { outcome: 'passed', reason: null },
  F: { outcome: 'failed', reason: 'tests', failing: ['adds'] },
  X: { outcome: 'fault', reason: 'rate-limit', detail: 'The provider said 429.' },
  W: { outcome: 'withdrawn', reason: 'breach' },
};

function attemptEntries(id, attempt, given) {
  const plan = typeof given === 'string' ? OUTCOMES[given] : { ...OUTCOMES[given.as], ...given };
  const { outcome, reason = null, detail = null, flags = [], failing = [], turns = [], seconds = 10 } = plan;
  const dir = `trials/${id.cell}/${id.arm}/${id.repeat}/${attempt}`;
  const file = { path: `${dir}/full.diff`, sha256: '0' };
  const commits = plan.commits ?? [];
  const acceptance = {
    counts: { passed: 1, failed: failing.length, errored: 0, skipped: 0 },
    green: outcome === 'passed',
    detail: null,
    failing: failing.map((test) => ({ status: 'failed', ...(test.id ? test : { id: test }) })),
    broken: false,
    dir,
  };
  return [
    ['attempt-started', { dir, scratch: null }],
    ['started', { uses: 'agent' }, 'agent'],
    ...turns.flatMap((taken) => [
      ['turn-started', { turn: 1, role: taken?.role ?? 'arm' }],
      ...(taken ? [['turn', taken]] : []),
    ]),
    ['finished', { status: 'ok', metrics: plan.metrics ?? {} }, 'agent'],
    ['worked', { ending: plan.ending ?? { status: 'ok' }, seconds }],
    ['captured', { full: file, source: file, empty: false, changed: ['a.js'], protected: [], commits, notes: [] }],
    ...(outcome ? [['verdict', { outcome, reason, detail, stage: 'work', flags, checks: { acceptance } }]] : []),
  ].map(([type, data, step = null]) => ({ ...id, attempt, step, type, data }));
}

function admissionEntry(cell, given) {
  const data = { admitted: true, reason: null, detail: null, prepared: null, base: 'b'.repeat(40), oracle: null };
  const tests = { tests: ['a.test.js'], failToPass: ['adds'], passToPass: [], tolerated: [], caveats: [] };
  return { cell, type: 'admission', data: { ...data, ...tests, dir: `cells/${cell}`, ...given } };
}

/**
 * `grid` is arm -> one list of repeats for each cell. A repeat is a letter (P passed, F failed, X fault, W withdrawn,
 * `.` not run), an object that adds to the letter in `as`, or a list of those for its attempts. Cells are c1, c2, …
 */
export function runOf(grid, { spec: overrides = {}, arms = {}, tags = [], admissions = {}, ...run } = {}) {
  const rows = Object.values(grid)[0];
  const spec = {
    name: 'study',
    question: 'Which is best?',
    isolation: { history: 'ancestors', network: null },
    env: {},
    inputs: {},
    cells: rows.map((_, index) => ({
      id: `c${index + 1}`,
      base: 'main',
      oracle: null,
      checks: {},
      tags: tags[index] ?? {},
    })),
    arms: Object.fromEntries(Object.keys(grid).map((name) => [name, arms[name] ?? { agent: 'codex', model: name }])),
    vary: ['model'],
    repeats: rows[0].length,
    budget: { cost: null, tokens: null },
    phases: [],
    scoring: null,
    amendments: [],
    ...overrides,
  };
  const cells = spec.cells.map((cell) => cell.id);
  const started = { ...sitting, id: 'run', digest: 'd'.repeat(64), mode: 'run', file: 'study.yaml', overrides: [] };
  const opening = [
    { type: 'run-started', data: { ...started, cells, arms: Object.keys(grid), ...run.started } },
    ...cells.filter((cell) => admissions[cell] !== null).map((cell) => admissionEntry(cell, admissions[cell])),
    ...(run.resumes ?? []).map((data) => ({ type: 'run-resumed', data: { ...sitting, ...data } })),
  ];
  const trials = Object.entries(grid).flatMap(([arm, row]) =>
    row.flatMap((repeats, index) =>
      [...repeats].map((given, repeat) => {
        const id = { cell: cells[index], arm, repeat: repeat + 1 };
        return given === '.' ? [] : [given].flat().flatMap((plan, attempt) => attemptEntries(id, attempt + 1, plan));
      }),
    ),
  );
  const ended = { type: 'run-ended', data: { stopped: null, detail: null, resetsAt: null, ...run.ended } };
  const state = emptyState();
  const blank = { at: '2026-01-02T03:04:05.000Z', cell: null, arm: null, repeat: null, attempt: null, step: null };
  const arrived = run.reversed ? trials.toReversed() : trials;
  for (const entry of [...opening, ...arrived.flat(), ...(run.ended === null ? [] : [ended])]) {
    fold(state, { ...blank, ...entry });
  }
  return { spec, state };
}

export function resultsOf(grid, options) {
  const { spec, state } = runOf(grid, options);
  return buildResults(spec, state);
}

export const times = (count, value) => Array.from({ length: count }, () => value);

/** Options for a study with no pass or fail, whose trials earn what `scoredAt` gives them. */
export const SCORED = {
  spec: {
    scoring: {
      total: 100,
      idle: 2700,
      judges: {},
      categories: { all: { A: { points: 100, metric: 'earned', best: 100, worst: 0 } } },
    },
  },
};
export const scoredAt = (earned, more) => ({ outcome: 'scored', metrics: { earned }, ...more });
