import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { walk } from './guarded-read.js';
import { asLines, git, linesOf } from './run.js';

/** The repository `/main` is not named by `refs/heads/main`, nor a relative location by anything. */
const names = (text: string, place: string): boolean =>
  /^\/|:/.test(place) &&
  text
    .split(place)
    .slice(0, -1)
    .some((before) => !/[\w.-]$/.test(before));

function filesNaming(gitDir: string, places: string[]): string[] {
  const found: string[] = [];
  walk(gitDir, (path, stats) => {
    // Objects are history's own content, and are accounted for one by one.
    if (!stats.isFile() || path.startsWith('objects/pack/')) return true;
    const text = readFileSync(join(gitDir, path), 'utf8');
    if (places.some((place) => names(text, place))) found.push(path);
    return true;
  });
  return found;
}

/** Measures a checkout, and throws unless it holds what `head` reaches and no trace of anything else. */
export async function proveSeal(
  checkout: string,
  head: string,
  sourcePlaces: string[],
  { tags = [], standIn }: { tags?: string[]; standIn?: string } = {},
) {
  const gitDir = join(checkout, '.git');
  const ask = async (...args: string[]) => linesOf(await git(gitDir, args));
  const revList = async (flags: string[], revisions: string[]) =>
    linesOf(await git(gitDir, ['rev-list', ...flags, '--stdin'], { input: asLines(revisions) }));
  const extraTips = [...tags.map((tag) => tag.slice(0, head.length)), ...(standIn ? [standIn] : [])];
  const [stored, reached, later, refs, remotes, [actualHead]] = await Promise.all([
    ask('cat-file', '--batch-all-objects', '--unordered', '--batch-check=%(objectname)'),
    revList(['--objects', '--no-object-names'], [head, ...extraTips]),
    extraTips.length > 0 ? revList([], [...extraTips, `^${head}`]) : [],
    ask('for-each-ref', '--format=%(refname)'),
    ask('remote'),
    ask('rev-parse', 'HEAD'),
  ]);
  const reachable = new Set(reached);
  const proof = {
    head: actualHead,
    objects: stored.length,
    reachable: reachable.size,
    unreachable: stored.filter((id) => !reachable.has(id)).length,
    refs: refs.filter((name) => !name.startsWith('refs/tags/')),
    ...(tags.length > 0 && { tags: tags.length }),
    remotes,
    reflog: existsSync(join(gitDir, 'logs')),
    alternates: existsSync(join(gitDir, 'objects/info/alternates')),
    filesNamingSource: filesNaming(gitDir, sourcePlaces),
  };
  const breaches = Object.entries({
    'its HEAD is not base': proof.head !== head,
    'its objects are not those that base reaches': proof.unreachable > 0 || proof.objects !== proof.reachable,
    'it has other refs than main and its past tags':
      proof.refs.join() !== `refs/heads/main${standIn ? `,refs/replace/${head}` : ''}` ||
      refs.length !== proof.refs.length + tags.length,
    'a tag leads past base': later.some((id) => id !== standIn),
    'it has a remote': remotes.length > 0,
    'it has a reflog': proof.reflog,
    'it has alternates': proof.alternates,
    'it names the source': proof.filesNamingSource.length > 0,
  }).flatMap(([breach, found]) => (found ? [breach] : []));
  if (breaches.length > 0) throw new Error(`The workspace is not sealed: ${breaches.join('; ')}.`);
  return proof;
}
