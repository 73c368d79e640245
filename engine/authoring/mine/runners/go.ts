import { posix } from 'node:path';
import { shellWord } from '../../../base/shell.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { ifChanged, type Language, type Project, present } from './runner.js';

/** Each release of vet finds new faults in old code. */
const TEST = 'go test -json -count=1 -vet=off';
/** go takes packages, so each file becomes its folder. */
const AS_PACKAGES = 'for file; do shift; set -- "$@" "./$(dirname "$file")"; done';
/** The standard library comes as source. Compiling the part that most tests need takes far longer than the tests. */
const COMPILE_COMMON = '(cd / && go build testing/internal/testdeps encoding/json text/template os/exec log net)';
/** With its cryptography, this takes as long again. */
const COMPILE_HTTP = '(cd / && go build net/http/httptest)';
const ONLY_IMPORTED = '{{if and .DepOnly (not .ForTest)}}{{.ImportPath}}{{end}}';
const IMPORTS_HTTP = /"net\/http["/]/;
const DEPENDENCY_IMPORTS_HTTP = `grep -rqs --include='*.go' --exclude='*_test.go' '"net/http"' "$(go env GOMODCACHE)"`;
const DOWNLOAD = 'go mod download -modcacherw';

/** A module's files, with those of the modules in other folders if it uses any. */
async function moduleFiles(tree: Tree): Promise<string[]> {
  const usesOthers = tree.paths.has('go.work') || /=>\s*"?\.\//.test(await tree.read('go.mod'));
  const own = present(tree, ['go.mod', 'go.sum', 'go.work', 'go.work.sum']);
  return usesOthers ? [...own, '**/go.{mod,sum}'] : own;
}

/** Before modules, a project's name was the path that its own files, or its documents, imported it by. */
async function nameBeforeModules(tree: Tree): Promise<string> {
  const readme = [...tree.paths].find((path) => /^readme\b/i.test(path)) ?? '';
  const text = `${await tree.read('.travis.yml')}\n${await tree.read(readme)}`;
  return (
    /(?:go_import_path: |go get (?:-\w )*|(?:godoc\.org|pkg\.go\.dev)\/)(\w[\w.-]+\/[\w-]+\/[\w.-]*\w)/.exec(
      text,
    )?.[1] ?? 'project'
  );
}

async function goProject({ base, oracle, tests }: Change): Promise<Project> {
  const takes = (path: string) => path.endsWith('_test.go') && oracle.paths.has(path);
  const packages = new Set(tests.filter(({ path }) => takes(path)).map(({ path }) => `./${posix.dirname(path)}`));
  // What the tests import is compiled once for the cell. Their own packages differ in each check.
  const imported = `go list -e -deps -test -f '${ONLY_IMPORTED}' ${[...packages].map(shellWord).join(' ') || './...'}`;
  const compile = `go list -e -export $(${imported}) > /dev/null`;
  let usesHttp = false;
  for (const path of [...oracle.paths].filter(
    (file) => file.endsWith('.go') && packages.has(`./${posix.dirname(file)}`),
  ))
    usesHttp ||= IMPORTS_HTTP.test(await oracle.read(path));
  const library = usesHttp ? `${COMPILE_COMMON} && ${COMPILE_HTTP}` : COMPILE_COMMON;
  const runner = { name: 'go', run: `${AS_PACKAGES}\n${TEST} "$@"`, runAll: `${TEST} ./...`, format: 'go-test', takes };
  if (!base.paths.has('go.mod') && !base.paths.has('go.work')) {
    const setup = `go mod init ${await nameBeforeModules(base)} && go mod tidy -e -modcacherw && ${compile}`;
    return { runner, installs: [{ shared: { run: library, key: [] }, setup, prepare: null }] };
  }
  const needsNothing = base.paths.has('vendor/modules.txt') || !/^require\b/m.test(await base.read('go.mod'));
  const shared =
    needsNothing && !base.paths.has('go.work')
      ? { run: library, key: [] }
      : {
          run: `${DOWNLOAD} && ${library}${usesHttp ? '' : ` && if ${DEPENDENCY_IMPORTS_HTTP}; then ${COMPILE_HTTP}; fi`}`,
          key: await moduleFiles(base),
        };
  return { runner, installs: [{ shared, setup: compile, prepare: ifChanged(['go.mod'], DOWNLOAD) }] };
}

export const go: Language = { files: /\.go$/, manifests: ['go.work'], locks: ['go.mod'], project: goProject };
