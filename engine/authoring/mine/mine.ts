import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from '../../base/files.js';
import { invalid, Refusal, unmet } from '../../base/refusal.js';
import { makeWorkFolder } from '../../base/scratch.js';
import { plural } from '../../base/text.js';
import { commonDirOf, isGitUrl, withoutCredentials } from '../../git/locate.js';
import { openSource, type Source } from '../../git/source.js';
import { findSandbox } from '../../sandbox/availability.js';
import { sumUsage } from '../../scoring/usage.js';
import { refuseTaken, repoFrom, STUDY, writeStudyFolder } from '../study-folder.js';
import { Examiner } from './examiner.js';
import { History } from './history.js';
import { readJournals } from './journal.js';
import { journalCandidates } from './journal-tasks.js';
import { Limits } from './limits.js';
import type { Engine } from './rehearsal.js';
import { select } from './select.js';
import { type Frame, parseSetting, studyFiles } from './study-text.js';
import { SUMMARY, summaryMarkdown } from './summary.js';
import type { Mined, MineOptions } from './types.js';
import { walk } from './walk.js';
import { parseWriter, WRITER } from './writer.js';

const FEWEST_FOR_A_VERDICT = 6;

/** Follows the links in the part of a path that exists. */
const realPath = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));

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

function caveatsOf(kept: Awaited<ReturnType<typeof select>>['kept']): string[] {
  const thin = kept.filter(({ cell }) => cell.thin).length;
  const caveats = {
    [`${plural(thin, 'prompt')} of ${kept.length} may be too thin to tell an agent what is wanted. Add to them and run "fairtrial pin", or mine with --writer.`]:
      thin > 0,
    [`With fewer than ${FEWEST_FOR_A_VERDICT} cells, no difference between two arms can be significant.`]:
      kept.length > 0 && kept.length < FEWEST_FOR_A_VERDICT,
    'The check is judged by its exit code alone, which cannot tell a pass from a run of no tests. Make --test print a report, and name its --format.':
      kept.some(({ draft }) => draft.runner.format === 'exit-code'),
  };
  return Object.keys(caveats).filter((caveat) => caveats[caveat]);
}

/** Makes a pinned study from a repository's finished work. The repository is only read. */
export async function mineStudy(repo: string, options: MineOptions, engine: Engine): Promise<Mined> {
  const limits = new Limits(options);
  const settings = (options.set ?? []).map(parseSetting);
  const tasks = options.journals?.length ? readJournals(options.journals) : null;
  if (options.format !== undefined && options.test === undefined)
    throw invalid('--format needs --test.', 'A detected runner brings its own format.');
  const out = resolve(options.out);
  refuseTaken(out, [STUDY, SUMMARY, 'prompts']);

  const location = isGitUrl(repo) ? repo : resolve(repo);
  const source = await openSource(location, makeWorkFolder('cache', 'fetched')).catch(reword);
  const name = basename(location.replace(/\/?\.(?:git|bundle)\/?$/, '')) || 'mined';
  refuseInside(source, realPath(out), name);

  const isShallow = existsSync(join(commonDirOf(source.gitDir), 'shallow'));
  const caveats = isShallow
    ? ['The clone is shallow, so older changes were not seen. "git fetch --unshallow" gets them.']
    : [];
  const sandbox = await findSandbox();
  if (!sandbox.usable && !settings.some(([path]) => path.join('.') === 'isolation.sandbox')) {
    settings.unshift([['isolation', 'sandbox'], 'preferred']);
    caveats.push(
      `The study sets isolation.sandbox to preferred, because ${sandbox.why}. ${sandbox.remedy} to hide the answers from agents.`,
    );
  }

  const history = new History(source);
  const skipped: Mined['skipped'] = {};
  const search = {
    history,
    limits,
    skip: (reason: string) => Object.assign(skipped, { [reason]: (skipped[reason] ?? 0) + 1 }),
  };
  const candidates = tasks ? journalCandidates(search, tasks) : walk(search, await tipOf(source, options.ref));
  const signal = options.signal ?? new AbortController().signal;
  const rehearsal = { name, repo: source.gitDir, settings: [...settings, ...writerSettings(options.writer, settings)] };
  const examiner = new Examiner(engine, history, rehearsal, { ...options, out, signal });
  const { kept, dropped, ended } = await select(candidates, (candidate) => examiner.examine(candidate), {
    ...options,
    signal,
  });

  const mined: Mined = {
    study: kept.length > 0 ? join(out, STUDY) : null,
    cells: kept.map(({ cell }) => cell),
    ...{ dropped, skipped, ended, caveats: [...caveats, ...caveatsOf(kept)], writerUsage: sumUsage(examiner.usage) },
  };
  if (kept.length === 0) return mined;
  const frame = { name, repo: repoFrom(realPath(out), isGitUrl(repo) ? repo : realPath(location)), settings };
  const files = studyFiles(
    frame,
    kept.map(({ draft }) => draft),
  );
  writeStudyFolder(out, { ...files, [SUMMARY]: summaryMarkdown(mined) });
  return mined;
}
