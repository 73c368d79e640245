// Builds a stand-in repository in the current folder. Its commit counts and times fit the published figures.
import { execFileSync } from 'node:child_process';

/** Each run of work: its first and last commit, in UTC, and how many commits it has. */
const ZONES = {
  shipped: [
    ['2026-07-14 09:00:00', '2026-07-14 16:00:00', 39],
    ['2026-07-15 08:30:00', '2026-07-15 15:00:00', 36],
    ['2026-07-16 09:00:00', '2026-07-16 13:00:00', 23],
  ],
  'run-d': [
    ['2026-08-27 05:08:10', '2026-08-27 10:38:10', 48],
    ['2026-08-27 11:39:20', '2026-08-27 12:03:00', 4],
    ['2026-08-27 19:53:05', '2026-08-28 07:10:50', 95],
    ['2026-08-28 08:02:05', '2026-08-28 08:02:05', 1],
    ['2026-08-28 10:02:15', '2026-08-28 12:19:40', 20],
    ['2026-08-28 21:48:00', '2026-08-28 23:44:10', 16],
  ],
};

const ROUNDS = [
  [0, ['baseline-clippy'], 4, 4, 0, 0, 'loop'],
  [
    1,
    ['sonnet-storage', 'sonnet-auth-invites', 'sonnet-offboarding-ownership', 'sonnet-contracts-ui', 'gpt-5.6-sol'],
    26,
    7,
    3,
    6,
    'loop',
  ],
  [2, ['gpt-5.5'], 2, 1, 1, 0, 'loop'],
  [3, ['gpt-5.6-terra'], 4, 4, 0, 0, 'loop'],
  [4, ['gpt-5.5 clustered x6', 'gpt-5.6-terra C1 cumulative'], 17, 8, 5, 4, 'loop'],
  [6, ['gpt-5.6-terra dual', 'gpt-5.5 dual'], 17, 0, 0, 17, 'converged'],
].map(([round, seats, raw, must, should, refuted, decision]) => ({
  round,
  seats,
  raw,
  must,
  should,
  refuted,
  decision,
}));

const LAST_FILES = {
  shipped: {},
  // A name that is declared twice makes this build's Postgres lane red, as the real one was.
  'run-d': {
    'postgres.js': 'const store = 1;\nconst store = 2;\n',
    'records/rounds.ndjson': ROUNDS.map((round) => `${JSON.stringify(round)}\n`).join(''),
  },
};

/** The two steps of the shipped build that run C read. It committed the same lines. */
const migration = (table) =>
  ['id', 'tenant_id', 'business_id', 'plan_id', 'max_businesses', 'updated_at']
    .map((column) => `ALTER TABLE ${table} ADD COLUMN ${column} INTEGER NOT NULL DEFAULT 0;\n`)
    .join('');
const COPIED = [
  {
    'migrations/V94__max_businesses.sql': migration('plans'),
    'migrations_pg/V58__max_businesses.sql': migration('plans'),
  },
  { 'migrations/V95__employee_seats.sql': migration('seats') },
];
const RUN_C = ['2026-08-26 10:32:00', '2026-08-26 10:54:34'];

const secondsAt = (time) => Date.parse(`${time.replace(' ', 'T')}Z`) / 1000;
const data = (text) => `data ${Buffer.byteLength(text)}\n${text}\n`;

function commit(branch, time, subject, files, from = '') {
  const changes = Object.entries(files).map(([path, text]) => `M 100644 inline ${path}\n${data(text)}`);
  const committer = `committer reconstruction <reconstruction@example.invalid> ${time} +0000`;
  return `commit refs/heads/${branch}\n${committer}\n${data(subject)}${from}${changes.join('')}\n`;
}

const base = Object.fromEntries(['floor', 'postgres', 'ui'].map((lane) => [`${lane}.js`, 'const store = 0;\n']));
const stream = [commit('plan-lock', secondsAt('2026-07-13 18:00:00'), 'Lock the plan', base)];
for (const [branch, zones] of Object.entries(ZONES)) {
  const times = zones.flatMap(([first, last, count]) => {
    const step = (secondsAt(last) - secondsAt(first)) / Math.max(1, count - 1);
    return Array.from({ length: count }, (_, index) => Math.round(secondsAt(first) + index * step));
  });
  for (const [index, time] of times.entries()) {
    const files = {
      'steps.txt': `${index + 1}\n`,
      ...(branch === 'shipped' && COPIED[index]),
      ...(index === times.length - 1 && LAST_FILES[branch]),
    };
    stream.push(commit(branch, time, `Step ${index + 1}`, files, index === 0 ? 'from refs/heads/plan-lock\n' : ''));
  }
}

for (const [index, time] of RUN_C.entries()) {
  const from = index === 0 ? 'from refs/heads/plan-lock\n' : '';
  stream.push(commit('run-c', secondsAt(time), `Step ${index + 1}`, COPIED[index], from));
}

execFileSync('git', ['init', '--quiet', '--object-format=sha1', '--initial-branch=plan-lock']);
execFileSync('git', ['fast-import', '--quiet'], { input: stream.join('') });
