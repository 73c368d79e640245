import { basename, dirname, extname, relative } from 'node:path';
import type { Runtime } from '../attempt/attempt.js';
import { isWithin } from '../base/files.js';
import { Once } from '../base/tasks.js';
import { projectName } from '../git/locate.js';
import type { Session } from '../sandbox/session.js';
import type { Change } from '../step/context.js';
import type { SealedCell } from '../workspace/prepared-cell.js';
import { findLines, linesByFile } from '../workspace/search.js';
import { using } from '../workspace/workspaces.js';
import { readChange } from './gate-files.js';

/* Looks for the oracle's added code in all that an agent can read. A later release of the project holds the answer. */

const LINES_SOUGHT = 200;
const PLACES_NAMED = 3;
/** A toolchain folder with more files of one language is searched only where the project's names lead. */
const FILES_READ_IN_FULL = 3000;
const LISTING = { bytes: 256 * 1024 * 1024, keptMs: 10 * 60 * 1000, seconds: 600 };

const SCRIPT = /^\.[cm]?[jt]sx?$/;
const COMMON_NAME = /^(src|lib|source|pkg|packages|internal|main|java|com|org|app|core|index|__init__|mod|utils?|\.)$/;

/* A session's own folders are searched from outside. Manuals hold no code, and are most of a toolchain's files. */
const LIST_FILES = `find "$@" \\( -path /proc -o -path /sys -o -path /dev -o -path /trial -o -path /workspace \\
  -o -path '*/share/doc' -o -path '*/share/man' -o -path '*/share/icons' -o -path '*/share/locale' \\) -prune \\
  -o -type f -name "$NAME" -print0`;

/** Listing a toolchain takes seconds, and every cell sees the same one. */
const listings = new Once<string[]>();

const stemOf = (path: string): string => basename(path, extname(path));

function filesShown({ study, sandbox, signal }: Runtime, session: Session, name: string): Promise<string[]> {
  const roots = sandbox.isolates ? ['/'] : ['/usr', ...sandbox.view.toolchain];
  const key = JSON.stringify([name, roots, sandbox.view.toolchain, study.spec.isolation]);
  return listings.get(key, async () => {
    setTimeout(() => listings.take(key), LISTING.keptMs).unref();
    const options = { args: roots, env: { NAME: name, PATH: session.systemPath }, signal };
    const { stdout, exitCode } = await session.exec(LIST_FILES, {
      ...options,
      limit: LISTING.bytes,
      timeout: LISTING.seconds,
    });
    // One that was cut off serves only those who are waiting for it.
    if (exitCode === null) listings.take(key);
    return [...new Set(stdout.split('\0').filter(Boolean))];
  });
}

/** Searches the system and the toolchain from inside a session, which sees exactly what an agent's does. */
function searchToolchain(runtime: Runtime, paths: string[], names: string[], lines: string[]) {
  const { study, sandbox, workspaces, signal } = runtime;
  return using(workspaces.empty(), async (tree) => {
    const session = await tree.open({ inputs: study.inputs.forAgents(), network: 'none', mounts: [], env: {} });
    try {
      const patterns = paths.map((path) =>
        SCRIPT.test(extname(path)) ? '*.*[jt]s' : `*${extname(path) || basename(path)}`,
      );
      const files = (
        await Promise.all([...new Set(patterns)].map((name) => filesShown(runtime, session, name)))
      ).flat();
      const small = sandbox.view.toolchain
        .map((folder) => files.filter((file) => file.startsWith(`${folder}/`)))
        .filter(({ length }) => length <= FILES_READ_IN_FULL);
      const words = new Set([...names, ...paths.flatMap((path) => [...dirname(path).split('/'), stemOf(path)])]);
      const telling = new Set(
        [...words].filter((word) => word && !COMMON_NAME.test(word)).map((word) => word.replaceAll('-', '_')),
      );
      const isLikely = (file: string) =>
        (stemOf(file) !== '__init__' && words.has(stemOf(file))) ||
        file.split('/').some((part) => telling.has(part.replace(/(@|-\d).*/, '').replaceAll('-', '_')));
      const { stdout } = await session.exec('xargs -0 -r grep -FoIHs --null "$@" --', {
        args: lines.flatMap((line) => ['-e', line]),
        stdin: [...new Set([...small.flat(), ...files.filter(isLikely)])].join('\0'),
        env: { LC_ALL: 'C', PATH: session.systemPath },
        timeout: LISTING.seconds,
        signal,
      });
      return linesByFile(stdout);
    } finally {
      await session.close();
    }
  });
}

/** Each find is a caveat on the cell. */
export async function answerCaveats(runtime: Runtime, sealed: SealedCell, oracle: Change): Promise<string[]> {
  const { study, sandbox, workspaces } = runtime;
  const { baseline, folders, layer } = await workspaces.startTree(sealed);
  const { distinctiveLines, isSourceFile, parseChange } = await import('../syntax/index.js');
  const sources = (await readChange(baseline, oracle)).filter(({ path }) => isSourceFile(path));
  const sought = distinctiveLines(await parseChange(sources)).slice(0, LINES_SOUGHT);
  if (sought.length === 0) return [];
  const [paths, lines] = [[...new Set(sought.map(({ path }) => path))], sought.map(({ line }) => line)];
  const { repo, setup } = study.cell(sealed.id);
  const { mounts } = study.spec.isolation;

  const places = new Map([
    ...(setup === null && !layer ? [] : folders.workspace.map((folder) => [folder, ''] as const)),
    ...folders.home.map((folder) => [folder, '~/'] as const),
    [study.inputs.forAgents(), '$TRIAL_INPUTS/'],
  ]);
  const found = await findLines([...places.keys(), ...mounts], lines);
  const atBase = await baseline.filesAfter(null, (path) => found.has(`${baseline.tree}/${path}`));
  for (const { path } of atBase) found.delete(`${baseline.tree}/${path}`);
  const project = typeof repo === 'string' ? [projectName(repo)] : [];
  const readable = await searchToolchain(runtime, paths, project, lines);
  for (const [file, held] of found) {
    const [folder, prefix] = [...places].find(([place]) => isWithin(place, file)) ?? [];
    if (folder) readable.set(prefix + relative(folder, file), held);
    else if (!sandbox.view.conceals(file, mounts)) readable.set(file, held);
  }

  return paths
    .flatMap((path) => {
      const own = sought.filter((entry) => entry.path === path);
      return [...readable].flatMap(([file, held]) => {
        const count = own.filter(({ line }) => held.has(line)).length;
        if (count * 2 < own.length) return [];
        return `The agent can read ${file}, which holds ${count} of the ${own.length} distinctive lines that the oracle adds to ${path}.`;
      });
    })
    .sort()
    .slice(0, PLACES_NAMED);
}
