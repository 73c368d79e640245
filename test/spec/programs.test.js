import fc from 'fast-check';
import { expect, test } from 'vitest';
import { programsIn } from '../../engine/spec/programs.js';
import { FIX, fairtrial, makeStudy, scripted } from '../support/study.js';

test.each([
  ['gradle test', ['gradle']],
  ['cd app && CI=1 poetry run pytest "$@" 2>&1 | tee "$TRIAL_OUT/log"', ['poetry', 'tee']],
  ['env A="b c" timeout 5m aider --yes \\\n  --message "$(cat; date)" > /dev/null', ['aider']],
  ['for file in "$@"; do\n  prove "$file" || exit 1\ndone # then report', ['prove']],
  ['if test -f x; then /opt/tool/bin/run; fi', ['/opt/tool/bin/run']],
  ['go() { make all; }; go', ['make']],
  ['./gradlew test; "$TRIAL_TOOLS/bin/tape"; node_modules/.bin/tsc; $CC a.c', []],
  ['python3 -m venv .venv && . .venv/bin/activate && pytest', ['python3']],
  ['export PATH="$HOME/bin:$PATH"; mine', []],
  ['PATH=bin:$PATH mine', []],
  ['command -v pnpm && pnpm i', []],
  ['pnpm i || npm i', []],
  ['cat > a.sh <<EOF\nabsent\nEOF', ['cat']],
  ['echo \'a; absent\' "b && absent" `absent x`', []],
  ['env -u HOME tool', []],
])('%j starts %j', (script, programs) => {
  expect(programsIn(script)).toEqual(programs);
});

test('any text can be read, and gives only plain names', () => {
  const script = fc.string({ unit: fc.constantFrom(...'ab $(){}\'"`\\;&|<>#\n='), maxLength: 200 });
  fc.assert(
    fc.property(script, (text) => programsIn(text).every((name) => /^[ab]+$/.test(name))),
    { seed: 3, numRuns: 500 },
  );
});

test('--check warns of absent programs and of a metric that nothing measures, and the study still runs', async () => {
  const { file, root } = makeStudy({
    setup: 'absent-gradle build || true',
    checks: { acceptance: { run: 'sh "$@"', format: 'tap' }, lint: { run: 'cd . && absent-poetry run lint' } },
    arms: { fixer: scripted(FIX), other: scripted('absent-aider --yes') },
    scoring: { total: 1, categories: { timing: { B: { points: 1, metric: 'activeTiem', reference: '1h' } } } },
  });
  const { code, json } = await fairtrial(['run', file, '--check', '--json']);
  expect([code, ...json.warnings.map(({ message, remedy }) => `${message} ${remedy}`)]).toEqual([
    0,
    expect.stringMatching(/Nothing measures activeTiem.*Did you mean "activeTime"/),
    expect.stringMatching(/^setup starts absent-gradle, which is not on PATH. Install/),
    expect.stringMatching(/^checks.lint.run starts absent-poetry/),
    expect.stringMatching(/^arms.other.run starts absent-aider/),
  ]);
  expect((await fairtrial(['run', file, '--check'])).stdout).not.toContain('Ready');
  expect(await fairtrial(['run', file, '--root', root, '--arm', 'fixer'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('activeTiem'),
  });
});
