import type { Change } from '../change.js';
import { ifChanged, type Language, NO_INSTALL, type Project } from './runner.js';

/** cargo takes a path for a filter on names, so each file becomes the name of its target. */
// biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell that expands this
const AS_TARGETS = 'for file; do shift; set -- "$@" --test "$(basename "${file%/main.rs}" .rs)"; done';

/** Only integration tests run. The oracle's inline tests and doc-tests are part of its solution, not of the task. */
async function cargoProject({ base, oracle }: Change): Promise<Project | null> {
  if (!oracle.paths.has('Cargo.toml')) return null;
  const manifests = `${await base.read('Cargo.toml')}\n${await oracle.read('Cargo.toml')}`;
  const isWorkspace = /^\[workspace\]/m.test(manifests);
  const test = `cargo test --offline --no-fail-fast${isWorkspace ? ' --workspace' : ''}`;
  const hasDependencies = isWorkspace || /^\[.*dependencies(?:\..+\]|\]\s*\n(?:\s*#.*\n)*\s*\w)/m.test(manifests);
  return {
    runner: {
      name: 'cargo',
      run: `${AS_TARGETS}\n${test} "$@"`,
      runAll: `${test} --test '*'`,
      format: 'libtest',
      takes: (path) => /(?:^|\/)tests\/(?:[^/]+|[^/]+\/main)\.rs$/.test(path),
    },
    installs: [
      hasDependencies ? { setup: 'cargo fetch', prepare: ifChanged(['Cargo.toml'], 'cargo fetch') } : NO_INSTALL,
    ],
  };
}

export const cargo: Language = {
  files: /\.rs$/,
  manifests: ['Cargo.toml'],
  locks: ['Cargo.lock'],
  project: cargoProject,
};
