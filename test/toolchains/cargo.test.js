import { expect, test } from 'vitest';
import { hasSandbox, works } from '../support/programs.js';
import { run, scripted } from '../support/study.js';

const hasCargo = works('cargo', ['cargo', '--version']);

const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
const area = (expression) => `pub fn area(width: u32, height: u32) -> u32 { ${expression} }\n`;

// The fix is in one crate and its test in another, so a stale build of the first would fail a correct fix.
const base = {
  '.gitignore': 'target/\nCargo.lock\n',
  'Cargo.toml': '[workspace]\nmembers = ["shapes", "rooms"]\nresolver = "2"\n',
  'shapes/Cargo.toml': manifest('shapes'),
  'shapes/src/lib.rs': area('width + height'),
  'rooms/Cargo.toml': `${manifest('rooms')}\n[dependencies]\nshapes = { path = "../shapes" }\n`,
  'rooms/src/lib.rs': 'pub fn floor(width: u32, depth: u32) -> u32 { shapes::area(width, depth) }\n',
};
const oracle = {
  'shapes/src/lib.rs': area('width * height'),
  'rooms/tests/floor.rs': `#[test] fn square() { assert_eq!(rooms::floor(2, 2), 4); }
#[test] fn oblong() { assert_eq!(rooms::floor(2, 3), 6); }\n`,
};

const spec = (sandbox) => ({
  isolation: { sandbox, setupNetwork: 'none' },
  setup: 'cargo build --offline',
  gates: ['red-at-base', 'green-with-oracle'].map((uses) => ({ uses, with: { runs: 1 } })),
  checks: { acceptance: { run: 'cargo test --offline --no-fail-fast --test floor', format: 'libtest' } },
  arms: {
    fixer: scripted(`echo '${area('height * width')}' > shapes/src/lib.rs && cargo build --offline`),
    breaker: scripted('echo "not Rust" >> shapes/src/lib.rs'),
    noop: { agent: 'noop' },
  },
});

test.runIf(hasCargo).each(hasSandbox() ? ['required', 'none'] : ['none'])(
  'in a cargo workspace that setup has built, only a correct fix passes (sandbox: %s)',
  async (sandbox) => {
    const study = await run(spec(sandbox), { history: [base, oracle] });
    expect(study.results.isolation.sandboxed).toBe(sandbox === 'required');
    expect(study.results.cells).toMatchObject([
      { failToPass: ['floor (tests/floor.rs) > oblong'], passToPass: ['floor (tests/floor.rs) > square'] },
    ]);
    expect(study.outcomes).toEqual({ fixer: 'passed', breaker: 'failed:build', noop: 'failed:no-work' });
    expect(study.trial('fixer').changed).toEqual(['shapes/src/lib.rs']);
  },
);
