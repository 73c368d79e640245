import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commit, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { works } from '../support/programs.js';
import { ONLINE, resultsOfCommand } from '../support/study.js';
import { mine } from './mine-support.js';

/* Each project has a real dependency, from its language's registry. .ci/install puts uv, bun and Gradle here. */
const MANAGERS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'fairtrial-test-managers/bin');
const env = { ...ONLINE, PATH: `${process.env.PATH}:${MANAGERS}` };
const has = (program, flag = '--version') => works(program, ['env', `PATH=${env.PATH}`, program, flag]);
const SLOW = { timeout: 900_000 };

/** Mines a project whose lock file a real command writes. */
async function mineProject(base, lock, oracle) {
  const { dir } = makeRepo([base]);
  const quiet = { cwd: dir, env: { ...process.env, ...env }, stdio: 'pipe' };
  if (lock) execFileSync('sh', ['-c', lock], quiet);
  commit(dir, {}, 'Lock');
  commit(dir, oracle, 'Add twice');
  const mined = await mine(dir, ['--quick', '10m'], { env });
  expect(mined.json.dropped).toEqual([]);
  return mined;
}

/** Runs a mined study with these scripted agents in place of its controls. */
async function outcomesOf({ out, read }, scripts) {
  const arms = Object.entries(scripts).map(
    ([name, run]) => `  ${name}: ${JSON.stringify({ agent: 'command', run })}\n`,
  );
  writeFiles(out, {
    'study.yaml': read('study.yaml').replace(/ {2}oracle: \{.*\n {2}noop: .*\n/, () => arms.join('')),
  });
  const root = join(tempDir(), 'root');
  return (await resultsOfCommand(['run', join(out, 'study.yaml'), '--root', root], root, { env })).outcomes;
}

test.runIf(has('go', 'version'))('a Go module is mined', SLOW, async () => {
  const testOf = (name, failure) =>
    `package calc\nimport "testing"\nfunc Test${name}(t *testing.T) { if ${failure} { t.Fail() } }\n`;
  const { json, study } = await mineProject(
    {
      'go.mod': 'module example.invalid/calc\ngo 1.18\nrequire github.com/google/uuid v1.6.0\n',
      'calc/calc.go':
        'package calc\nimport "github.com/google/uuid"\nvar None = uuid.Nil.String()\nfunc Twice(n int) int { return n }\n',
      'calc/none_test.go': `${testOf('None', 'len(None) != 36')}func TestBroken(t *testing.T) { t.Fail() }\n`,
    },
    'go mod tidy',
    {
      'calc/calc.go':
        'package calc\nimport "github.com/google/uuid"\nvar None = uuid.Nil.String()\nfunc Twice(n int) int { return n * 2 }\n',
      'calc/twice_test.go': testOf('Twice', 'Twice(2) != 4'),
    },
  );
  expect(json.cells).toMatchObject([{ runner: 'go', failToPass: 1, passToPass: 1 }]);
  expect(study().install.key).toEqual(['go.mod', 'go.sum']);
});

const javaClass = (factor) =>
  `package calc;\npublic class Calc { static int twice(int n) { return n * ${factor}; } }\n`;
const javaTest = (name, input) =>
  `package calc;\npublic class ${name}Test { @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(${input * 2}, Calc.twice(${input})); } }\n`;
const JAVA = {
  'core/src/main/java/calc/Calc.java': javaClass(1),
  'core/src/test/java/calc/ZeroTest.java': javaTest('Zero', 0),
};
const JAVA_FIX = {
  'core/src/main/java/calc/Calc.java': javaClass(2),
  'core/src/test/java/calc/TwoTest.java': javaTest('Two', 2),
};

test.runIf(has('mvn'))('a Maven project with modules is mined', SLOW, async () => {
  const parent = '<groupId>calc</groupId><artifactId>top</artifactId><version>1</version>';
  const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}</project>`;
  const { json, study } = await mineProject(
    {
      'pom.xml':
        pom(`${parent}<packaging>pom</packaging><modules><module>core</module><!-- <module>gone</module> --></modules>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>`),
      'core/pom.xml': pom(`<parent>${parent}</parent><artifactId>core</artifactId><dependencies><dependency>
        <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency></dependencies>`),
      ...JAVA,
    },
    null,
    JAVA_FIX,
  );
  expect(json.cells).toMatchObject([{ runner: 'maven', failToPass: 1, passToPass: 1 }]);
  expect([study().install.key, study().setup]).toEqual([['pom.xml', 'core/pom.xml'], undefined]);
});

test.runIf(has('gradle'))('a Gradle project is mined', SLOW, async () => {
  const build =
    "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\ntest { failFast = true }\n";
  const { json, study } = await mineProject(
    { 'settings.gradle': "include 'core'\n", 'core/build.gradle': build, ...JAVA },
    null,
    JAVA_FIX,
  );
  expect(json.cells).toMatchObject([{ runner: 'gradle', failToPass: 1, passToPass: 1 }]);
  expect(study().setup).toBeUndefined();
});

const PYTHON = {
  'src/calc/__init__.py': 'import six\ndef twice(n): return n\n',
  'tests/test_a.py':
    'import six\ndef test_broken(): assert False\ndef test_locked(): assert six.__version__ == "1.15.0"\n',
};
const PYTHON_FIX = {
  'src/calc/__init__.py': 'import six\ndef twice(n): return n * 2\n',
  'tests/test_a.py': `${PYTHON['tests/test_a.py']}import calc, importlib.metadata\ndef test_twice(): assert calc.twice(2) == 2 * int(importlib.metadata.version("calc"))\n`,
};

test.runIf(has('uv'))(
  'a uv project is mined at its locked versions, although a test is red on both sides',
  SLOW,
  async () => {
    const project = `[project]\nname = "calc"\nversion = "2"\nrequires-python = ">=3.9"\ndependencies = ["six"]
[dependency-groups]\ntest = ["pytest"]\n[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"
[tool.pytest.ini_options]\naddopts = "-x"\n`.replace('version =', 'description = "."\nversion =');
    const { json, study } = await mineProject(
      { 'pyproject.toml': project, ...PYTHON },
      'uv lock --upgrade-package six==1.15.0',
      PYTHON_FIX,
    );
    expect(json.cells).toMatchObject([
      { failToPass: 1, passToPass: 1, notes: expect.arrayContaining(['With the oracle too, 1 test failed.']) },
    ]);
    expect(study().install.key).toEqual(['pyproject.toml', 'uv.lock']);
  },
);

test.runIf(has('uv'))('a Poetry project is mined on a machine without Poetry', SLOW, async () => {
  const project = `[tool.poetry]\nname = "calc"\nversion = "2"\n[tool.poetry.dependencies]\npython = "^3.10"\nsix = "1.15.0"
[tool.poetry.group.test.dependencies]\npytest = "*"\n[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n`;
  const lock = 'POETRY_VIRTUALENVS_CREATE=false uv tool run poetry lock';
  const { json, study } = await mineProject({ 'pyproject.toml': project, ...PYTHON }, lock, PYTHON_FIX);
  expect(json.cells).toMatchObject([{ failToPass: 1, passToPass: 1 }]);
  expect(study().install.key).toEqual(['pyproject.toml', 'poetry.lock']);
});

test.runIf(has('python3'))(
  'a project is mined without an old plugin that keeps pytest from starting',
  SLOW,
  async () => {
    const { json } = await mineProject({ 'requirements-dev.txt': 'pytest-pep8==1.0.6\n', 'calc.py': '' }, null, {
      'calc.py': 'def twice(n):\n    return n * 2\n',
      'tests/test_calc.py': 'import calc\ndef test_twice(): assert calc.twice(2) == 4\n',
    });
    expect(json.cells).toMatchObject([
      { failToPass: 1, notes: expect.arrayContaining([expect.stringContaining('looser')]) },
    ]);
  },
);

test.runIf(has('bun'))('a bun project is mined, and a solution that breaks its type check fails', SLOW, async () => {
  const source = (body) => `export const twice = (n: number): number => ${body};`;
  const mined = await mineProject(
    {
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify({
        scripts: { test: 'bun test', typecheck: 'tsc', postinstall: 'test -d src' },
        devDependencies: { typescript: '5.4.5', 'is-number': '7.0.0' },
      }),
      'tsconfig.json': JSON.stringify({
        compilerOptions: { lib: ['es5'], types: [], skipLibCheck: true },
        include: ['src'],
      }),
      'src/calc.ts': source('n'),
    },
    'bun install',
    {
      'src/calc.ts': source('n * 2'),
      'test/calc.test.ts': `import { expect, test } from 'bun:test';\nimport isNumber from 'is-number';\nimport { twice } from '../src/calc';
test('doubles', () => expect([twice(2), isNumber(twice(2))]).toEqual([4, true]));\n`,
    },
  );
  expect([mined.json.cells[0].runner, mined.study().install.key]).toEqual(['bun:test', ['bun.lock']]);
  const writes = (body) => `echo '${source(body)}' > src/calc.ts`;
  expect(await outcomesOf(mined, { typed: writes('n + n'), untyped: writes('n * "2"') })).toEqual({
    typed: 'passed',
    untyped: 'failed:tests',
  });
});

test.runIf(has('bun'))('a cell whose oracle fails the type check is kept, without that check', SLOW, async () => {
  const mined = await mineProject(
    {
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify({ scripts: { test: 'bun test' }, devDependencies: { typescript: '5.4.5' } }),
      'tsconfig.json': JSON.stringify({ compilerOptions: { lib: ['es5'], types: [] }, include: ['src'] }),
      'src/calc.ts': 'export const twice = (n: number): string => n;',
    },
    'bun install',
    {
      'src/calc.ts': 'export const twice = (n: number): string => n * 2;',
      'test/calc.test.ts': `import { expect, test } from 'bun:test';\nimport { twice } from '../src/calc';
test('keeps 0', () => expect(twice(0)).toBe(0));\ntest('doubles', () => expect(twice(2)).toBe(4));\n`,
    },
  );
  expect(mined.json.cells[0].notes).toContain("The oracle fails the project's type check, so the cell has none.");
  expect(mined.json.cells[0].notes.join()).not.toContain('A test fails');
});

test.runIf(has('cargo'))(
  "a crate's inline tests are hidden, and take the place of a solution's own",
  SLOW,
  async () => {
    const lib = (body, input, expected) =>
      `pub fn twice(n: u8) -> String { itoa::Buffer::new().format(${body}).into() }\n\n#[cfg(test)]\nmod tests {\n    // }\n    #[test]\n    fn doubles() { assert_eq!(super::twice(${input}), "${expected}"); }\n}\n`;
    const mined = await mineProject(
      {
        'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
        'src/lib.rs': lib('n', 0, 0),
      },
      'cargo generate-lockfile',
      { 'src/lib.rs': lib('n * 2', 2, 4) },
    );
    expect(mined.json.cells).toMatchObject([{ runner: 'cargo', lines: 2, failToPass: 1 }]);
    expect(mined.study().install.key).toEqual(['Cargo.toml', 'Cargo.lock']);
    const writes = (text) => `cat > src/lib.rs <<'END'\n${text}END`;
    expect(
      await outcomesOf(mined, { right: writes(lib('n + n', 'missing', 0)), wrong: writes(lib('n * 3', 2, 6)) }),
    ).toEqual({ right: 'passed', wrong: 'failed:tests' });
  },
);
