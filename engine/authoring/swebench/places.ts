import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { invalid } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';
import { isGitUrl } from '../../git/locate.js';
import { suggest } from '../../spec/suggest.js';
import { repoFrom } from '../study-folder.js';

/** Where a study in `out` finds each of these repositories: at the clone that the user names, or on GitHub. */
export function locateRepos(names: string[], given: string[], out: string): Map<string, string> {
  const places = new Map(names.map((name) => [name, `https://github.com/${name}.git`]));
  for (const argument of given) {
    const [, named, place = argument] = (!existsSync(argument) && /^([\w.-]+\/[\w.-]+)=(.+)$/s.exec(argument)) || [];
    const [only = '', another] = names;
    if (named === undefined && another !== undefined)
      throw invalid(`The instances are of ${listOf(names, 3)}.`, `Say which is which: --repo ${only}=${place}`);
    if (named !== undefined && !places.has(named))
      throw invalid(`No instance that is imported is of ${named}.`, suggest(named, names, 'repositories'));
    if (!isGitUrl(place) && !existsSync(place))
      throw invalid(`There is no repository at ${place}.`, 'Give a clone, a bundle or a git URL.');
    places.set(named ?? only, repoFrom(out, place));
  }
  return places;
}

/** The venv or conda environment of an interpreter, which a sandbox would otherwise hide. */
export function environmentOf(python: string): string | undefined {
  const prefix = resolve(python, '../..');
  const isOne = isAbsolute(python) && ['pyvenv.cfg', 'conda-meta'].some((mark) => existsSync(join(prefix, mark)));
  return isOne ? prefix : undefined;
}
