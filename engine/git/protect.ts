import picomatch from 'picomatch';
import { anyOf } from '../base/text.js';

type PathTest = (path: string) => boolean;

/** Whether a path is, or lies under, one of the entries. An entry is a glob, and also stands for itself. */
export function matcher(globs: string[]): PathTest {
  const entries = globs.map((glob) => glob.replace(/^\.?\/+/, '').replace(/\/+$/, '')).filter(Boolean);
  // The `s` flag keeps a line feed in a name from slipping past `**`.
  const patterns = entries.map((entry) => picomatch.makeRe(entry, { dot: true, nonegate: true, flags: 's' }));
  const matches = (path: string) => entries.includes(path) || patterns.some((pattern) => pattern.test(path));
  return (path) => {
    for (let end = path.length; end > 0; end = path.lastIndexOf('/', end - 1)) {
      if (matches(path.slice(0, end))) return true;
    }
    return false;
  };
}

const SCRIPT = /\.([cm]?[jt]sx?|coffee)$/;

/** A test wherever it lies. */
export const TEST_NAME = anyOf(
  's',
  /[._](test|spec)\.[cm]?[jt]sx?$/,
  /^tests?\.([cm]?[jt]s)$/,
  /^test_.*\.py$|_test\.(py|go|rb|exs)$|^tests\.py$/,
  /_spec\.rb$/,
);

/** A test if it lies in a test folder. */
const TEST_NAME_IN_FOLDER = anyOf(
  's',
  SCRIPT,
  /^(unit)?test.*\.(py|rb)$|_tests\.py$/,
  /\.(rs|sh|bats|t)$/,
  /(Tests?|TestCase|IT|Spec|Suite)\.(java|kt|scala|groovy|cs|php|swift)$|^Test[A-Z].*\.(java|kt)$/,
  /(^test[_-].*|[_-](unit)?tests?)\.(c|cc|cpp)$/,
);

/** `testing/` counts only at the top, where pytest keeps its tests. Lower down it is a library, as in SymPy. */
const TEST_FOLDER = anyOf(
  's',
  /(^|\/)(tests?|__tests__)\//,
  /^testing\/(.*\/)?(test_[^/]*|conftest)\.py$/,
  /(^|\/)src\/(testFixtures|integrationTest|androidTest)\//,
  /^spec\/(.*\.rb$|(fixtures|support|helpers)\/|.*Spec\.js$)/,
);

export const FIXTURE_ANYWHERE = /(^|\/)(__snapshots__|__fixtures__|__mocks__|testdata)\/|(^|\/)conftest\.py$|\.snap$/;
const FIXTURE_FOLDER = /(^|\/)_*(fixtures?|data|snapshots?|resources|golden|expected|assets)\//;
const HELPER_FOLDER = /(^|\/)_*(helpers?|support|utils?|common|mocks?|stubs?)\//;
export const HELPER_NAME =
  /^(_.*|(test[_-]?)?(helpers?|utils?|setup|common|support|fixtures?)|mod|.*\.d|.*\.config)\.\w+$/;

export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** Source that helps others to test: a JVM package named `test`, or Django's `django/test`. */
const isTestingLibrary = (path: string, folderAt: number): boolean =>
  /(^|\/)src\/main\//.test(path.slice(0, folderAt + 1)) || path.startsWith('django/test/');

/** A `test` is handed to the runner. A `fixture` is only laid beside it: a runner given a data file gives up. */
export function classifyTestFile(path: string): 'test' | 'fixture' | null {
  if (FIXTURE_ANYWHERE.test(path)) return 'fixture';
  const name = nameOf(path);
  const folder = TEST_FOLDER.exec(path);
  if (!folder) {
    // A lone `test.js` is a test at the top of a package, and a command or a module under its sources.
    const isModule = /^tests?\.[cm]?[jt]s$/.test(name) && /(^|\/)(src|lib|bin)\//.test(path);
    return TEST_NAME.test(name) && !isModule ? 'test' : null;
  }
  if (isTestingLibrary(path, folder.index) && !TEST_NAME.test(name)) return null;
  const below = path.slice(folder.index);
  if (TEST_NAME.test(name)) return /(^|\/)_*fixtures?\//.test(below) ? 'fixture' : 'test';
  if (/\.(java|kt|scala|groovy)$/.test(name)) return TEST_NAME_IN_FOLDER.test(name) ? 'test' : 'fixture';
  if (FIXTURE_FOLDER.test(below) || HELPER_FOLDER.test(below) || HELPER_NAME.test(name)) return 'fixture';
  return TEST_NAME_IN_FOLDER.test(name) ? 'test' : 'fixture';
}

const RUNNER_CONFIG = anyOf(
  's',
  /^(jest|vitest|ava|playwright|cypress|karma|wdio)\.(.+\.)?(config|conf|setup|workspace|projects)\.\w+$/,
  /^(\.mocharc(\.\w+)?|mocha\.opts|\.taprc|\.nycrc(\.\w+)?|\.c8rc(\.\w+)?|jasmine\.json|setupTests\.\w+)$/,
  /^(\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|bunfig\.toml|node\.config\.json)$/,
  /^(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|(site|user)customize\.py)$/,
  /^(\.rspec|junit-platform\.properties|testng\.xml|phpunit\.xml(\.dist)?)$/,
);

const RUNNER_PATH = anyOf(
  's',
  /(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml|\.mvn\/(maven|jvm)\.config)$/,
  /(^|\/)(site|user)customize\/|(^|\/)site-packages\/[^/]*\.pth$/,
  // `python -m pytest` would import these in place of the runner.
  /^(_?pytest|unittest)\.py$/,
);

export const isRunnerConfig: PathTest = (path) => RUNNER_CONFIG.test(nameOf(path)) || RUNNER_PATH.test(path);

/** What a study's globs say of a path, if anything. The last one to match decides, and `!` unprotects. */
export function rulingOf(globs: string[]): (path: string) => boolean | undefined {
  const rules = globs.map((glob) => ({ protects: !glob.startsWith('!'), matches: matcher([glob.replace(/^!/, '')]) }));
  return (path) => rules.findLast(({ matches }) => matches(path))?.protects;
}

/** Tests and runner configuration, unless the study's globs say otherwise. */
export function protector(globs: string[]): PathTest {
  const ruling = rulingOf(globs);
  return (path) => ruling(path) ?? (classifyTestFile(path) !== null || isRunnerConfig(path));
}

const MANIFEST = anyOf(
  's',
  /^(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lockb?|deno\.(jsonc?|lock))$/,
  /^(pyproject\.toml|setup\.(py|cfg)|requirements.*\.(txt|in)|Pipfile(\.lock)?|(poetry|uv|pdm)\.lock|environment\.ya?ml)$/,
  /^(Cargo\.(toml|lock)|go\.(mod|sum|work)|Gemfile(\.lock)?|.*\.gemspec|composer\.(json|lock)|mix\.(exs|lock))$/,
  /^(pom\.xml|(build|settings)\.gradle(\.kts)?|libs\.versions\.toml|build\.sbt|.*\.csproj)$/,
);

/** Build files that name each source file. */
export const LISTS_SOURCES =
  /(^|\/)((GNU)?[mM]akefile(\.\w+)?|CMakeLists\.txt|meson\.build|BUILD(\.bazel)?)$|\.(mk|cmake)$/;

/** Whether the file declares dependencies. These are not protected, since a solution may need a new one. */
export const isManifest: PathTest = (path) => MANIFEST.test(nameOf(path));
