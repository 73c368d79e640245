import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { readChange } from '../../engine/authoring/mine/change.js';
import { History } from '../../engine/authoring/mine/history.js';
import { openSource } from '../../engine/git/source.js';
import { commit, makeRepo, tempDir } from '../support/files.js';
import { fairtrial } from '../support/study.js';

/** Runs `mine` into a new folder. */
export async function mine(repo, args = [], options = {}) {
  const out = join(tempDir(), 'study');
  const ended = await fairtrial(['mine', repo, '--out', out, '--json', ...args], options);
  const read = (name) => readFileSync(join(out, name), 'utf8');
  return {
    ...ended,
    out,
    read,
    study: () => parse(read('study.yaml')),
    /** Subject -> `kept`, or why it was dropped. */
    fates: Object.fromEntries(
      [...(ended.json.cells ?? []), ...(ended.json.dropped ?? [])].map(({ subject, reason }) => [
        subject,
        reason ?? 'kept',
      ]),
    ),
  };
}

/** A source file and a shell test of it, which prints TAP. These cost far less than a real runner. */
export const shellTask = (name, value = 'done') => ({
  [`src/${name}.sh`]: `${name}=${value}\n`,
  [`test/${name}.sh`]: `. src/${name}.sh\necho 1..1\nif [ "$${name}" = ${value} ]; then echo 'ok 1 - ${name}'; else echo 'not ok 1 - ${name}'; fi\n`,
});
export const SHELL = ['--test', 'for file; do bash "$file"; done', '--format', 'tap'];

export const commitOn = (day, dir, files, message) =>
  commit(dir, files, message, { GIT_COMMITTER_DATE: `${day}T12:00:00Z` });

/** The change between two file maps, as `mine` reads it. */
export async function changeOf(before, after) {
  const { dir, commits } = makeRepo([before, after]);
  const history = new History(await openSource(dir, tempDir()));
  const pair = { base: commits[0], oracle: commits[1] };
  const [changed] = await history.changes([pair]);
  return readChange(history, { ...pair, changed });
}
