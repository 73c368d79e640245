import { readlinkSync } from 'node:fs';

const LIMIT_BYTES = 256 * 1024 * 1024;

async function output(program: string, args: string[], input?: string): Promise<string> {
  const { execa } = await import('execa');
  const env = { PATH: '/usr/bin:/bin', LC_ALL: 'C' };
  const options = { input, env, extendEnv: false, reject: false, maxBuffer: LIMIT_BYTES };
  const result = await execa(program, args, options);
  // An unreadable file makes both programs exit non-zero, and what they found elsewhere still stands.
  if (result.exitCode === undefined) throw new Error(result.shortMessage);
  return result.stdout;
}

/** For each text file under the folders, which of these lines it holds. */
export async function findLines(folders: string[], lines: string[]): Promise<Map<string, Set<string>>> {
  const patterns = lines.flatMap((line) => ['-e', line]);
  return linesByFile(await output('grep', ['-rFoIHs', '--null', '--exclude-dir=.git', ...patterns, '--', ...folders]));
}

/** Reads the output of `grep -oH --null`. */
export function linesByFile(matches: string): Map<string, Set<string>> {
  const found = new Map<string, Set<string>>();
  for (const match of matches.split('\n')) {
    const [file, line] = match.split('\0');
    if (file && line) found.set(file, (found.get(file) ?? new Set()).add(line));
  }
  return found;
}

/** Whether a file or a link under `dir` holds the path of `dir`, as a venv or an editable install does. */
export async function holdsOwnPath(dir: string, folders: string[]): Promise<boolean> {
  // Logs mention the path harmlessly.
  if (await output('grep', ['-rFls', '--exclude-dir=_logs', '--exclude=*.log', '-e', dir, '--', ...folders]))
    return true;
  const links = (await output('find', [...folders, '-type', 'l', '-print0'])).split('\0').filter(Boolean);
  return links.some((link) => readlinkSync(link).startsWith(dir));
}
