import type { Commit } from '../receipts/data.js';
import { asLines, git, linesOf, type RunOptions } from './run.js';

const LATEST_SECONDS = 8.64e12;

/** The commits that `revisions` select (`^id` excludes), oldest first. */
export async function listCommits(gitDir: string, revisions: string[], env?: RunOptions['env']): Promise<Commit[]> {
  const args = ['rev-list', '--reverse', '--date-order', '--encoding=UTF-8', '--format=%H %ct %s', '--stdin'];
  const lines = linesOf(await git(gitDir, args, { input: asLines(revisions), env }));
  return lines
    .filter((line) => !line.startsWith('commit '))
    .map((line) => {
      const [id = '', seconds, ...words] = line.split(' ');
      const at = new Date(Math.min(Number(seconds) || 0, LATEST_SECONDS) * 1000).toISOString();
      return { id, at, subject: words.join(' ') };
    });
}
