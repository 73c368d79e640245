import { existsSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { isWithin, realPath } from '../../base/files.js';
import { invalid, Refusal, unmet } from '../../base/refusal.js';
import { makeWorkFolder } from '../../base/scratch.js';
import { plural } from '../../base/text.js';
import { commonDirOf, projectName, withoutCredentials } from '../../git/locate.js';
import { openSource, type Source } from '../../git/source.js';
import { tryLock } from '../../receipts/lock.js';
import { findBubblewrap } from '../../sandbox/bubblewrap/backend.js';
import { cellsNeeded, detectableGap } from '../../scoring/statistics/power.js';
import { sumUsage } from '../../scoring/usage.js';
import { isGitUrl } from '../../spec/formats.js';
import { TEMPORARY } from '../../workspace/temp-folder.js';
import { repoFrom, STUDY } from '../study-folder.js';
import { Examiner } from './examiner.js';
import { History } from './history.js';
import { readJournals } from './journal.js';
import { journalCandidates } from './journal-tasks.js';
import { Limits } from './limits.js';
import { type Kept, Output } from './output.js';
import type { Engine } from './rehearsal.js';
import { select } from './select.js';
import { type Frame, parseSetting, withSettings } from './study-text.js';
import { summaryMarkdown } from './summary.js';
import type { Candidate, DroppedCell, Mined, MineOptions } from './types.js';
import { walk } from './walk.js';
import { parseWriter, WRITER } from './writer.js';

const FEWEST_FOR_A_VERDICT = cellsNeeded(1);
const SHALLOW = 'The clone is shallow, so older changes were not seen. "git fetch --unshallow" gets them.';

async function* except<T>(isLeftOut: (item: T) => boolean, items: AsyncIterable<T>): AsyncGenerator<T> {
  for await (const item of items) if (!isLeftOut(item)) yield item;
}

/** Besides leaving the repository alone, this keeps prompts and logs out of the history that later agents get. */
function refuseInside(source: Source, out: string, name: string): void {
  const top = source.dirs.find((dir) => isWithin(dir, out));
  if (top)
    throw invalid(
      `--out lies inside ${top}, and mine never writes to the repository.`,
      `Try --out ${join(dirname(top), `${name}-study`)}.`,
    );
}

/** The remedies for a study's `repo` speak of a key that is an argument here. */
function reword(error: unknown): never {
  if (!(error instanceof Refusal) || !error.problems[0]?.remedy?.startsWith('Set "repo"')) throw error;
  throw unmet(error.problems[0].message, 'Name the top folder of a repository, a bundle or a git URL.');
}

async function tipOf(source: Source, ref = 'HEAD'): Promise<string> {
  const tip = await source.resolve(ref);
  if (tip) return tip;
  throw unmet(`${withoutCredentials(source.location)} has no commit ${ref}.`, 'Name a branch or a commit with --ref.');
}

function writerSettings(text: string | undefined, settings: Frame['settings']): Frame['settings'] {
  if (text === undefined) return [];
  const { arm, mounts } = parseWriter(text);
  const given = settings.findLast(([path]) => path.join('.') === 'isolation.mounts')?.[1] ?? [];
  return [
    [['arms', WRITER], arm],
    [['isolation', 'mounts'], [given, mounts].flat()],
  ];
}

function caveatsOf(kept: Kept[], total: number): string[] {
  const thin = kept.filter(({ cell }) => cell.thin).length;
  const caveats = {
    [`${plural(thin, 'prompt')} of ${kept.length} may be too thin to tell an agent what is wanted. Add to them and run "fairtrial pin", or mine with --writer.`]:
      thin > 0,
    [`With fewer than ${FEWEST_FOR_A_VERDICT} cells, no difference between two arms can be significant.`]:
      total > 0 && total < FEWEST_FOR_A_VERDICT,
    'The check is judged by its exit code alone, which cannot tell a pass from a run of no tests. Make --test print a report, and name its --format.':
      kept.some(({ entry }) => entry.commands.acceptance.format === 'exit-code'),
  };
  return Object.keys(caveats).filter((caveat) => caveats[caveat]);
}

/** Adds the settings without which this machine, or this copy of the repository, gives no cell. Returns caveats. */
async function adapt(settings: Frame['settings'], history: History, tip: string | null): Promise<string[]> {
  const { isolation = {} } = withSettings({}, settings).toJS();
  const caveats: string[] = [];
  const sandbox = await findBubblewrap();
  if ('why' in sandbox && isolation.sandbox === undefined && isolation.image === undefined) {
    settings.push([['isolation', 'sandbox'], 'preferred']);
    caveats.push(
      `The study sets isolation.sandbox to preferred, because ${sandbox.why}. ${sandbox.remedy} to hide the answers from agents.`,
    );
  }
  if (isolation.history === undefined && tip && !(await history.isWhole(tip))) {
    settings.push([['isolation', 'history'], 'base-only']);
    caveats.push(
      'The repository lacks old versions of some files, so the study sets isolation.history to base-only, and agents get no history. A full clone has them.',
    );
  }
  return caveats;
}

/** Makes a pinned study from a repository's finished work, or adds to one that it made. The repository is only read. */
export async function mineStudy(repo: string, given: MineOptions, engine: Engine): Promise<Mined> {
  const limits = new Limits(given);
  const tasks = given.journals?.length ? readJournals(given.journals) : null;
  if (given.format !== undefined && given.test === undefined)
    throw invalid('--format needs --test.', 'A detected runner brings its own format.');
  const out = resolve(given.out);
  const location = isGitUrl(repo) ? repo : resolve(repo);
  const origin = isGitUrl(repo) ? withoutCredentials(repo) : realPath(location);
  const lock = makeWorkFolder(TEMPORARY, `mine-${sha256(realPath(out)).slice(0, 16)}`);
  if (!tryLock(lock))
    throw unmet(`Another fairtrial mine is writing to ${out}.`, 'Wait for it to end, or choose another folder.');
  try {
    const source = await openSource(location, makeWorkFolder('cache', 'fetched')).catch(reword);
    const name = projectName(location) || 'mined';
    refuseInside(source, realPath(out), name);
    const output = new Output(out, origin);
    const options = { ...output.withLastFlags(given), out, signal: given.signal ?? new AbortController().signal };
    const asked = (options.set ?? []).map(parseSetting);
    const existing = output.settings(asked);
    const settings = existing ?? asked;

    const history = new History(source);
    const tip = tasks ? await source.resolve('HEAD') : await tipOf(source, options.ref);
    const caveats = [
      ...(existsSync(join(commonDirOf(source.gitDir), 'shallow')) ? [SHALLOW] : []),
      ...(existing ? [] : await adapt(settings, history, tip)),
    ];
    output.begin(options, settings);

    const skipped: Mined['skipped'] = {};
    const search = {
      history,
      limits,
      skip: (reason: string) => Object.assign(skipped, { [reason]: (skipped[reason] ?? 0) + 1 }),
    };
    const candidates = except<Candidate | DroppedCell>(
      output.settled(),
      tasks ? journalCandidates(search, tasks) : walk(search, tip ?? ''),
    );
    const rehearsal = {
      name,
      repo: source.gitDir,
      settings: [...settings, ...writerSettings(options.writer, settings)],
    };
    const [earlier, droppedEarlier] = [output.kept, output.dropped];
    const examiner = new Examiner(engine, history, rehearsal, options, earlier);
    const found = await select(candidates, (candidate) => examiner.examine(candidate), {
      ...options,
      already: output.count,
      record: (result) => output.record(result),
    });

    const kept = [...earlier, ...found.kept];
    const cells = kept.map(({ cell }) => cell);
    output.writeStudy(
      { name, repo: repoFrom(realPath(out), origin), settings },
      cells.map(({ id }) => id),
    );
    const total = output.count;
    const mined: Mined = {
      study: total > 0 ? join(out, STUDY) : null,
      ...{ cells, added: found.kept.length, total, detectableGap: detectableGap(total, 1, 1) },
      ...{ dropped: [...droppedEarlier, ...found.dropped], skipped, ended: found.ended },
      ...{ caveats: [...caveats, ...caveatsOf(kept, total)], writerUsage: sumUsage(examiner.usage) },
    };
    if (mined.study) output.writeSummary(summaryMarkdown(mined));
    return mined;
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}
