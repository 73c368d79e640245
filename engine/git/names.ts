import { unmet } from '../base/refusal.js';
import { makeWorkFolder } from '../base/scratch.js';
import { Once } from '../base/tasks.js';
import type { Repo } from '../spec/types.js';
import { withoutCredentials } from './locate.js';
import { openSource, type Source } from './source.js';

/** Turns commit names into full ids. A repository that a command builds does not exist yet, so its names stay. */
export function commitResolver(): (repo: Repo, name: string) => Promise<string | null> {
  const sources = new Once<Source>();
  return async (repo, name) => {
    if (typeof repo !== 'string') return null;
    const source = await sources.get(repo, () => openSource(repo, makeWorkFolder('cache', 'fetched')));
    const id = await source.resolve(name);
    if (id === null)
      throw unmet(`${withoutCredentials(repo)} has no commit ${name}.`, 'Fetch it, or correct the name.');
    return id;
  };
}
