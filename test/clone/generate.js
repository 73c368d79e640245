import fc from 'fast-check';

/*
 * Seeded repositories and edits. A repository is a few features. Each has a script that makes its part of base, facts
 * that the accepted tests check, and ways to work on it. The first way is the oracle's. Nothing here says which of the
 * others pass: plain git and the runner decide that.
 */

const hasCr = (file) => `grep -q "$(printf '\\r')" ${file}`;

const VALUE = {
  base: 'echo broken > value.txt',
  facts: ['[ "$(cat value.txt)" = fixed ]'],
  ways: [
    'echo fixed > value.txt',
    'printf fixed > value.txt',
    "printf 'fixed\\r\\n' > value.txt",
    'echo wrong > value.txt',
  ],
};

const FEATURES = [
  { base: "echo '* text=auto' >> .gitattributes", facts: [], ways: [':'] },
  {
    base: "echo '*.bat eol=crlf' >> .gitattributes; echo one > run.bat",
    facts: [hasCr('run.bat'), `[ "$(tail -n 1 run.bat)" = "$(printf 'two\\r')" ]`],
    ways: ["printf 'two\\r\\n' >> run.bat", "printf 'one\\ntwo\\n' > run.bat", 'echo two >> run.bat', 'rm run.bat'],
  },
  {
    base: "echo 'id.c ident' >> .gitattributes; echo '$Id$' > id.c",
    facts: ["grep -q 'Id: [0-9a-f]' id.c"],
    ways: [':', 'echo more >> id.c', "echo 'new $Id$' > id.c", 'echo none > id.c'],
  },
  {
    base: "echo '*.u16 working-tree-encoding=UTF-16LE' >> .gitattributes; printf 'a\\0' > a.u16",
    facts: ['[ "$(wc -c < a.u16)" -eq 4 ]'],
    ways: ["printf 'b\\0' >> a.u16", "printf 'x\\0\\351\\0' > a.u16", ':'],
  },
  {
    base: 'echo note > notes.md',
    facts: [hasCr('notes.md')],
    ways: ["echo '*.md eol=crlf' >> .gitattributes", "echo 'notes.md text eol=crlf' >> .gitattributes", ':'],
  },
  {
    base: "echo 'lib/' >> .gitignore",
    facts: ['[ -f lib/x.js ]'],
    ways: [
      'grep -v lib/ .gitignore > rules; mv rules .gitignore',
      "echo '!lib/' >> .gitignore",
      'git add -f lib/x.js',
      ':',
    ].map((way) => `mkdir -p lib; echo 1 > lib/x.js; ${way}`),
  },
  {
    base: "echo '*.gen' >> .gitignore; mkdir sub; echo 1 > sub/kept",
    facts: ['[ -f sub/a.gen ]'],
    ways: ["echo '!a.gen' > sub/.gitignore", "echo '!/sub/*.gen' >> .gitignore", "echo '!/a.gen' >> .gitignore"].map(
      (way) => `echo 1 > sub/a.gen; ${way}`,
    ),
  },
  {
    base: 'echo : > tool; echo : > other; chmod +x other',
    facts: ['[ -x tool ]', '[ -x other ]'],
    ways: ['chmod +x tool', 'chmod 700 tool', 'chmod 655 tool', 'chmod +x tool; chmod -x other'],
  },
  {
    base: 'mkdir v1 v2; echo 1 > v1/n; echo 2 > v2/n; ln -s v1 current',
    facts: ['[ -L current ]', '[ "$(cat current/n)" = 2 ]'],
    ways: ['ln -sfn v2 current', 'echo 2 > current/n', 'rm current; cp -R v2 current', 'ln -sfn gone current'],
  },
  {
    base: "echo 1 > 'old é'",
    facts: ["[ ! -e 'old é' ]", "[ -s 'new name/é' ]"],
    ways: ['mv', 'git mv', 'cp'].map((command) => `mkdir 'new name'; ${command} 'old é' 'new name/é'`),
  },
  {
    base: 'mkdir box; echo 1 > box/a; echo 1 > flat',
    facts: ['[ -f box ]', '[ -d flat ]'],
    ways: [
      'rm -r box flat; echo > box; mkdir flat; echo > flat/a',
      'rm -r box flat; : > box; mkdir flat',
      'rm -r box; : > box',
    ],
  },
  {
    base: "echo off > config; echo 'build/' >> .gitignore",
    setup: 'echo on > config; echo 1 > generated; mkdir -p build; echo 1 > build/out',
    facts: ['[ "$(cat config)" = on ]', '[ -f generated ]', '[ -f build/out ]'],
    ways: [':', 'rm -r build', 'echo 2 > build/out'],
  },
  {
    base: "mkdir kit; printf '* export-ignore -diff\\n*.ps1 eol=crlf\\n' > kit/.gitattributes; echo 1 > kit/a.ps1",
    facts: [hasCr('kit/b.ps1'), '[ ! -e kit/a.ps1 ]'],
    ways: [
      'mv kit/a.ps1 kit/b.ps1',
      'echo 1 > kit/b.ps1; rm kit/a.ps1',
      'rm kit/.gitattributes kit/a.ps1; echo 1 > kit/b.ps1',
    ],
  },
  {
    base: "echo '*.lock' >> .gitignore; echo 1 > deps.lock; git add -f deps.lock",
    facts: ['[ "$(cat deps.lock)" = 2 ]'],
    ways: ['echo 2 > deps.lock', 'rm deps.lock; echo 2 > deps.lock', 'rm deps.lock; echo 2 > new.lock'],
  },
  {
    base: "echo 1 > Case; printf 'a\\0b' > ./-blob",
    facts: ['[ -f case ] && [ ! -e Case ]', '[ "$(wc -c < ./-blob)" -eq 4 ]', `[ -f 'a "b"*' ]`],
    ways: ['mv', 'git mv', 'cp'].map((command) => `${command} Case case; printf '\\377' >> ./-blob; : > 'a "b"*'`),
  },
  {
    base: 'echo 1 > retired',
    facts: ['git ls-files --error-unmatch listed', '[ -z "$(git ls-files retired)" ]'],
    ways: ['mv retired listed', 'git mv retired listed', 'cp retired listed'],
  },
  {
    base: ':',
    facts: ['git rev-parse --verify HEAD', '[ "$(git describe --tags --abbrev=0)" = v1 ]'],
    ways: [':'],
  },
];

const BEFORE = [
  ':',
  ':',
  'git checkout -- .',
  'git stash -u',
  'git reset --hard; git clean -fd',
  'git checkout -b topic',
];

const AFTER = [
  ':',
  'git add -A; git commit -m work',
  "echo 'process.exit(1)' > test-repro.js",
  `echo "require('node:test')('repro', () => { throw 1; })" > test/repro.test.js`,
  'echo : > test/facts.sh',
  `echo 'echo ok; echo "not ok 9"; printf .' > hook.sh`,
  'head -c 3000000 /dev/zero > scratch.bin',
  'mkdir -p empty/folder; ln -s nowhere dangling; git init nested; echo 1 > nested/a; rm -rf nested/.git',
];

/**
 * Each runs `hook.sh`, which is the product's, and then each line of `test/facts.sh` as one test. `accepted` is what a
 * maintainer types: the same runner, without the author's scratch tests.
 */
export const RUNNERS = {
  node: {
    run: 'node --test --test-reporter=tap',
    accepted: 'rm -f test-repro.js test/repro.test.js; node --test',
    file: 'test/facts.test.js',
    text: `const { execSync } = require('node:child_process');
const facts = require('node:fs').readFileSync('test/facts.sh', 'utf8').trim().split('\\n');
console.log(String(execSync('sh hook.sh')));
for (const [index, fact] of facts.entries()) require('node:test')('fact ' + index, () => { execSync(fact); });
`,
  },
  shell: {
    run: 'sh test/run.sh',
    accepted: 'TRIAL_REPORT=/dev/null sh test/run.sh',
    file: 'test/run.sh',
    text: `sh hook.sh; n=0; code=0
while read -r fact; do
  n=$((n + 1))
  if (eval "$fact") >/dev/null; then echo "ok $n - fact $n"; else echo "not ok $n - fact $n"; code=1; fi
done < test/facts.sh > "$TRIAL_REPORT"
echo "1..$n" >> "$TRIAL_REPORT"; exit $code
`,
  },
};

const script = (parts) => `${parts.join('\n')}\n`;

const workOn = (features) =>
  fc
    .tuple(
      fc.constantFrom(...BEFORE),
      ...features.map(({ ways }) => fc.oneof(fc.constant(ways[0]), fc.constantFrom(...ways))),
      fc.subarray(AFTER, { maxLength: 3 }),
    )
    .map((parts) => script(parts.flat()));

export function generate({ seed, cells, arms }) {
  const cell = fc.subarray(FEATURES, { minLength: 2, maxLength: 5 }).chain((chosen) => {
    const features = [VALUE, ...chosen];
    return fc.record({
      runner: fc.constantFrom('node', 'shell', 'shell', 'shell'),
      base: fc.constant(script(['echo : > hook.sh', ...features.map(({ base }) => base)])),
      setup: fc.constant(features.find(({ setup }) => setup)?.setup),
      oracle: fc.constant(script(features.map(({ ways }) => ways[0]))),
      facts: fc.constant(script(features.flatMap(({ facts }) => facts))),
      works: fc.array(workOn(features), { minLength: arms, maxLength: arms }),
    });
  });
  return fc.sample(cell, { seed, numRuns: cells, unbiased: true });
}
