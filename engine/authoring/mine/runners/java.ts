import { posix } from 'node:path';
import { SaxesParser } from 'saxes';
import { shellWord } from '../../../base/shell.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { foldersAbove, ifChanged, type Language, type Project, present } from './runner.js';

const SOURCE = /\.(?:java|kt|groovy|scala)$/;
const GRADLE_BUILDS = ['build.gradle', 'build.gradle.kts'];
const GRADLE_SETTINGS = ['settings.gradle', 'settings.gradle.kts'];

const takes = (path: string): boolean =>
  SOURCE.test(path) && !/\/src\/(?:it|integrationTest|androidTest)\/|IT\.\w+$/.test(`/${path}`);

/** Runs the tests, and joins the report files that they leave. No file from before the run may be among those. */
function reporting(folder: string, command: string): string {
  const reports = `find . -path '*/${folder}/*' -name 'TEST-*.xml'`;
  return `${reports} -delete\n${command}\ncode=$?\n${reports} -exec cat {} + > "$TRIAL_REPORT"\nexit $code`;
}

/** The folders of the modules that hold the changed tests. A module is marked by one of `builds`. */
function testedModules({ oracle, tests }: Change, builds: string[]): string[] {
  const isModule = (folder: string) => builds.some((name) => oracle.paths.has(posix.join(folder, name)));
  // A test's data may be a whole project.
  return [
    ...new Set(tests.map(({ path }) => foldersAbove(path.replace(/(?<=^|\/)src\/.*/, 'src')).find(isModule) ?? '.')),
  ];
}

/** Plugins that judge or document the code, and run no test. Many need the network or the git history. */
const SKIPPED = [
  'rat',
  'checkstyle',
  'enforcer',
  'jacoco',
  'animal.sniffer',
  'spotless.check',
  'spotbugs',
  'pmd',
  'license',
  'maven.buildNumber',
  'maven.gitcommitid',
];
/** Java does not look at HOME. Its simpler compiler suits a short run, and then javac needs a deeper stack. */
const MAVEN = [
  'MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1 -Xss16m" mvn --batch-mode --quiet',
  ...SKIPPED.map((plugin) => `-D${plugin}.skip`),
  '-Dmaven.test.failure.ignore -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dsurefire.skipAfterFailureCount=0',
].join(' ');

/** The texts of a POM's elements with these names. */
function elementsOf(xml: string, names: string[]): Record<string, string[]> {
  const found: Record<string, string[]> = Object.fromEntries(names.map((name) => [name, []]));
  const parser = new SaxesParser();
  let text = '';
  // Maven says what is wrong with a broken one.
  parser.on('error', () => {});
  parser.on('text', (part) => {
    text = part;
  });
  parser.on('closetag', ({ name }) => names.includes(name) && found[name]?.push(text.trim()));
  parser.write(xml).close();
  return found;
}

/** The POMs of a project's modules, each with the folder of its tests. */
async function pomsOf(tree: Tree, pom = 'pom.xml', found = new Map<string, string>()): Promise<Map<string, string>> {
  if (found.has(pom) || !tree.paths.has(pom)) return found;
  const {
    module = [],
    relativePath = [],
    testSourceDirectory = [],
  } = elementsOf(await tree.read(pom), ['module', 'relativePath', 'testSourceDirectory']);
  const folder = posix.dirname(pom);
  found.set(pom, posix.join(folder, testSourceDirectory[0]?.replace(/^\$\{.*?\}\//, '') ?? 'src/test/java'));
  for (const other of [...module, ...relativePath])
    await pomsOf(tree, posix.join(folder, other, other.endsWith('.xml') ? '' : 'pom.xml'), found);
  return found;
}

async function mavenProject(change: Change): Promise<Project> {
  const poms = await pomsOf(change.base);
  const modules = testedModules(change, ['pom.xml']).filter((folder) => folder !== '.');
  const maven = modules.length > 0 ? `${MAVEN} --projects ${shellWord(modules.join(','))} --also-make` : MAVEN;
  // Maven fetches a plugin when it first runs, and a test framework's provider when it first finds a test.
  const rehearse = [
    'cp -R . "$TMPDIR/project" && cd "$TMPDIR/project"',
    `for tests in ${[...poms.values()].map(shellWord).join(' ')}; do mkdir -p "$tests" && echo 'public class EmptyTest {}' > "$tests/EmptyTest.java"; done`,
    `${maven} --fail-never test -Dtest=EmptyTest`,
  ].join(' &&\n');
  const shared = { run: rehearse, key: [...poms.keys(), ...present(change.base, ['.mvn'])] };
  const classes = `classes=$(for file; do basename "$file" | sed 's/[.].*/,/'; done | tr -d '\\n')`;
  const prepare = ifChanged(['pom.xml'], `${maven} --fail-never test -DskipTests`);
  const hint = "The project's dependencies are installed. Run Maven with --offline.";
  return {
    runner: {
      name: 'maven',
      run: `${classes}\n${reporting('surefire-reports', `${maven} --offline test -Dtest="$classes"`)}`,
      runAll: reporting('surefire-reports', `${maven} --offline test`),
      format: 'junit',
      takes,
    },
    installs: [
      { shared, setup: null, prepare, hint },
      // Some builds get as far as their tests only with their real sources.
      {
        shared,
        setup: `${maven} --fail-never test && find . -type d -path '*/target/*classes' -prune -exec rm -r {} +`,
        helpsChecks: true,
        prepare,
        hint,
      },
    ],
  };
}

/** The install writes this script, which starts the project's own release of Gradle if it can be fetched. */
const GRADLE = 'sh "$HOME/.gradle/gradle.sh"';

/** Gradle has no task that fetches everything, and no flag against `failFast`. */
const GRADLE_INIT = `allprojects {
  tasks.register("fetchDependencies") { doLast { project.configurations.findAll { it.canBeResolved }.each { it.incoming.artifactView { lenient(true) }.files.files } } }
  afterEvaluate { tasks.withType(Test).configureEach { failFast = false } }
}`;

function gradleProject(change: Change): Project {
  const { base } = change;
  const flags = '--no-daemon --console=plain -Dorg.gradle.configuration-cache=false';
  const fetch = `${GRADLE} fetchDependencies`;
  const run = [
    'mkdir -p "$HOME/.gradle/init.d" && export GRADLE_USER_HOME="$HOME/.gradle"',
    `echo '${GRADLE_INIT}' > "$HOME/.gradle/init.d/fairtrial.gradle"`,
    base.paths.has('gradlew')
      ? "if bash gradlew --version; then gradle='bash gradlew'; else gradle=gradle; fi"
      : 'gradle=gradle',
    `echo 'GRADLE_USER_HOME="$HOME/.gradle" exec' "$gradle" '${flags} "$@"' > "$HOME/.gradle/gradle.sh"`,
  ].join(' &&\n');
  const wrapper = present(base, ['gradlew', 'gradle/wrapper']);
  const builds = [...base.paths].filter(
    (path) =>
      /(?:\.gradle(?:\.kts)?|(?:^|\/)gradle\.(?:properties|lockfile))$/.test(path) && !/(?:^|\/)src\//.test(path),
  );
  const key = [...builds, ...present(base, ['gradlew', 'gradle', 'buildSrc', 'build-logic'])];
  // A module's name need not be that of its folder, so Gradle is started in the folder.
  const test = (filters: string) =>
    reporting(
      'test-results',
      testedModules(change, GRADLE_BUILDS)
        .map((folder) => `${GRADLE} --offline --continue --project-dir ${shellWord(folder)} test${filters}`)
        .join('; '),
    );
  const filters = `for file; do shift; set -- "$@" --tests "$(basename "$file" | sed 's/[.].*//')"; done`;
  const prepare = ifChanged(['.gradle', '.gradle.kts', '.versions.toml'], fetch);
  const hint = `The project's dependencies are installed. Run Gradle as: ${GRADLE} --offline`;
  return {
    runner: { name: 'gradle', run: `${filters}\n${test(' "$@"')}`, runAll: test(''), format: 'junit', takes },
    installs: [
      {
        shared: { run: `${run} &&\n(cp -R . "$TMPDIR/project" && cd "$TMPDIR/project" && ${fetch})`, key },
        setup: null,
        prepare,
        hint,
      },
      // A build script may read any file of the project.
      {
        shared: { run, key: wrapper },
        setup: `${fetch} && { ${GRADLE} test || true; }`,
        helpsChecks: true,
        prepare,
        hint,
      },
    ],
  };
}

export const java: Language = {
  files: SOURCE,
  manifests: ['pom.xml', ...GRADLE_SETTINGS, ...GRADLE_BUILDS],
  locks: [],
  async project(change) {
    if (change.base.paths.has('pom.xml')) return mavenProject(change);
    return present(change.base, [...GRADLE_SETTINGS, ...GRADLE_BUILDS]).length > 0 ? gradleProject(change) : null;
  },
};
