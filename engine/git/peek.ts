import { statSync } from 'node:fs';
import { findGitDir, isGitUrl } from './locate.js';
import { asLines, git, linesOf } from './run.js';

const LARGEST = 1 << 20;

/**
 * Reads small files, each named `COMMIT:PATH`, from a repository on this machine. A link reads as its target. One that
 * is absent or large is left out. Null for a repository that would have to be fetched.
 */
export async function peekAtFiles(location: string, names: string[]): Promise<Map<string, string> | null> {
  if (isGitUrl(location) || !statSync(location).isDirectory()) return null;
  const gitDir = findGitDir(location);
  const format = '--batch-check=%(objecttype) %(objectsize) %(objectname)';
  const answers = linesOf(await git(gitDir, ['cat-file', format], { input: asLines(names) }));
  const texts = new Map<string, string>();
  const files = new Map<string, string>();
  for (const [index, name] of names.entries()) {
    const [, size, id] = /^blob (\d+) (\w+)$/.exec(answers[index] ?? '') ?? [];
    if (id === undefined || Number(size) > LARGEST) continue;
    const text = texts.get(id) ?? (await git(gitDir, ['cat-file', 'blob', id])).toString();
    texts.set(id, text);
    files.set(name, text);
  }
  return files;
}
