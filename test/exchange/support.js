import { join } from 'node:path';
import { git, makeRepo, tempDir, writeFiles } from '../support/files.js';
import { fairtrial } from '../support/study.js';

export const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

/** A repository of one commit, and a function from changed files to their patch on it. */
export function repoOf(files) {
  const { dir, commits } = makeRepo([files]);
  const patchOf = (changes) => {
    writeFiles(dir, changes);
    git(dir, ['add', '-A']);
    const patch = `${git(dir, ['diff', '--cached'])}\n`;
    git(dir, ['reset', '-q', '--hard']);
    return patch;
  };
  return { dir, base: commits[0], patchOf };
}

export const newFile = (path) =>
  `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x = 1\n`;

/** A made-up instance. */
export const instance = (more = {}) => ({
  instance_id: 'acme__shapes-1',
  repo: 'acme/shapes',
  base_commit: 'a'.repeat(40),
  problem_statement: 'An oblong has the wrong area.',
  patch: newFile('shapes.py'),
  test_patch: newFile('tests/test_area.py'),
  FAIL_TO_PASS: ['tests/test_area.py::test_oblong'],
  PASS_TO_PASS: [],
  ...more,
});

/** Imports `rows.json` of these files into the folder `study` beside them. */
export async function importFrom(files, args = []) {
  const cwd = tempDir(files);
  const ended = await fairtrial(['import', 'swebench', 'rows.json', '--out', 'study', '--json', ...args], { cwd });
  return { ...ended, cwd, file: join(cwd, 'study/study.yaml'), root: join(cwd, 'root') };
}
