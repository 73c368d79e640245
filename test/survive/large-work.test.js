import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { git, tempDir } from '../support/files.js';
import { BASE, FIX, fairtrial, ORACLE, resultsOfCommand, run, scripted, WORK } from '../support/study.js';

const SECRET = 'a-secret-of-some-length';
const CODE = Array.from({ length: 8 }, (_, index) => `a${index} = f(${index});\n`).join('');
const TEST = `n=$(cat more 2>/dev/null || echo 1)
if [ "$(cat value.txt)" = fixed ]; then echo 'ok 1 - value'; else echo 'not ok 1 - value'; fi
seq -f 'ok %.0f - more' 2 $n; echo 1..$n`;

const literal = (bytes) => `{ printf 'a = "'; head -c ${bytes} /dev/zero | tr '\\0' x; echo '";'; }`;
const CALL = JSON.stringify({ type: 'tool', command: 'ls', output: 'x'.repeat(1000) });

let study;
beforeAll(async () => {
  const dir = tempDir();
  const arms = {
    literal: `${literal(10_000_000)} > large.js; ${literal(3_000_000)} > medium.js; cp "$TRIAL_INPUTS/code.js" copy.js`,
    lines: `seq -f 'x%.0f = 1;' 250000 > data.js; echo > test/own.test.sh; git add -A; git commit -qm work`,
    files: 'mkdir many; seq 1500 | split -l 1 -a 3 - many/',
    transcript: `{ yes '${CALL}' | head -n 2000; echo '{"type":"tool","command":"git log --all"}'; } >> "$TRIAL_EVENTS"`,
    report: 'echo 10000 > more',
    secret: `{ seq 400000; echo "$KEY"; } | tee data.txt > "$TRIAL_OUT/data.txt"`,
    canary: `{ ${literal(9_000_000)}; cat ${dir}/root/canary.txt; } > large.txt`,
  };
  const spec = {
    isolation: { sandbox: 'none', secrets: ['KEY'] },
    gates: [],
    arms: Object.fromEntries(Object.entries(arms).map(([name, script]) => [name, scripted(`${FIX}; ${script}`)])),
  };
  const history = [BASE, { ...ORACLE, 'test/value.test.sh': TEST, 'code.js': CODE }];
  study = await run(spec, { dir, history, exposed: { 'code.js': CODE }, env: { KEY: SECRET }, args: ['-j', '2'] });
});

test('large work is graded', () => {
  const { canary, ...others } = study.outcomes;
  expect(Object.values(others)).toEqual(Array(6).fill('passed'));
  expect(study.trial('files').notes).toEqual(['Only 200 of 1501 changed paths are listed.']);
});

test.each([
  ['literal', 'large.js'],
  ['lines', 'data.js'],
])('the identity scan says that it gave up on a file of %s', (arm, file) => {
  expect(study.trial(arm).flags).toContain('analysis-gave-up');
  expect(study.trial(arm).notes).toEqual([`The identity scan gave up on ${file}, which is too large to compare.`]);
});

test('a large file or transcript hides no copy, no reach and no canary', () => {
  expect(study.trial('literal').identity).toMatchObject([{ path: 'copy.js', match: true }]);
  expect(study.trial('transcript').reaches).toMatchObject([{ kind: 'sweep' }]);
  expect(study.outcomes.canary).toBe('withdrawn:breach');
});

test('a diff with a large file applies with plain git', () => {
  expect(study.evidence('literal', 'full.diff').match(/^literal \d+/m)?.[0]).toBe('literal 10000008');
  const clone = tempDir();
  git(clone, ['clone', '-q', study.repo.dir, '.']);
  git(clone, ['checkout', '-q', study.repo.commits[0]]);
  git(clone, ['apply', join(study.root, study.trial('literal').dir, 'full.diff')]);
  expect(readFileSync(join(clone, 'large.js')).length).toBe(10_000_008);
});

test('a large report is read and kept whole', () => {
  expect(JSON.parse(study.evidence('report', 'checks/acceptance/result.json')).tests).toHaveLength(10_000);
});

test('a secret at the end of a large diff or kept file stays out of the root', () => {
  expect(study.trial('secret').flags).toContain('secret-in-diff');
  expect(study.evidence('secret', 'full.diff')).toContain('+400000\n+[redacted]\n');
  expect(study.evidence('secret', 'out/data.txt')).toMatch(/400000\n\[redacted\]\n$/);
  const { data } = study.receipts().find(({ type, arm }) => type === 'captured' && arm === 'secret');
  expect(readFileSync(join(WORK, 'withheld', data.full.withheld), 'utf8')).toContain(SECRET);
});

test('the root passes an audit, and is regraded alike', async () => {
  expect((await fairtrial(['audit', study.root])).code).toBe(0);
  const root = join(study.dir, 'again');
  const again = await resultsOfCommand(['regrade', study.root, '--root', root], root, { env: { KEY: SECRET } });
  expect(again.outcomes).toEqual(study.outcomes);
});
