import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { tempDir } from '../support/files.js';
import { hasSandbox, works } from '../support/programs.js';
import { CHECKOUT, makeStudy, resultsOfCommand } from '../support/study.js';
import { asUser, USERS } from '../support/users.js';

const manual = readFileSync(join(CHECKOUT, 'docs/fleets.md'), 'utf8');
const { checks } = parse(/### PostgreSQL.*?```yaml\n(.*?)```/s.exec(manual)[1]);
const hasPostgres = () => works('PostgreSQL', ['sh', '-c', 'ls /usr/lib/postgresql/*/bin/initdb']);

/** A database that another run had used would fail the first test. */
const HIDDEN = `echo 1..2
say() { if "$@" >&2; then printf ok; else printf 'not ok'; fi; }
say psql -v ON_ERROR_STOP=1 -f schema.sql -c "insert into seats values ('lead')"; echo ' 1 - the schema loads'
say test "$(psql -Atc "insert into seats values ('lead') on conflict do nothing" -c 'select count(*) from seats' | tail -n 1)" = 1; echo ' 2 - names are unique'
`;
const history = [
  { 'schema.sql': 'create table seats (name text);\n' },
  { 'schema.sql': 'create table seats (name text unique);\n', 'test/schema.test.sh': HIDDEN },
];

describe.skipIf(!hasSandbox() || !hasPostgres())("the manual's PostgreSQL recipe", () => {
  test.each(USERS)('passes hidden tests with the oracle in concurrent trials, as %s', async (who) => {
    const dir = tempDir({ 'home/.keep': '', 'work/.keep': '' });
    const { file, root } = makeStudy(
      {
        isolation: { sandbox: 'required' },
        checks,
        gates: ['red-at-base', 'green-with-oracle'].map((uses) => ({ uses, with: { runs: 1 } })),
        arms: { oracle: { agent: 'oracle' } },
        repeats: 3,
      },
      { dir, history },
    );
    const study = await resultsOfCommand(['run', file, '--root', root, '-j', '3'], root, asUser(who, dir));
    expect(study.results.cells).toMatchObject([{ failToPass: ['names are unique'], passToPass: ['the schema loads'] }]);
    expect(study.results.trials).toMatchObject(Array(3).fill({ outcome: 'passed', attempts: [{}] }));
    expect(study.evidence('oracle', 'checks/acceptance/services/postgres.log')).toContain(
      'ready to accept connections',
    );
    const order = study.receipts().filter(({ type }) => ['attempt-started', 'verdict'].includes(type));
    expect(order.slice(0, 3).map(({ type }) => type)).toEqual(Array(3).fill('attempt-started'));
  });
});
