import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isWithin } from '../base/files.js';
import { invalid, type Problem, Refusal, unmet } from '../base/refusal.js';
import { RESULTS, readChain } from '../receipts/chain.js';
import type { Parent } from '../receipts/judgement.js';
import { lockOwner } from '../receipts/lock.js';
import { trialKey } from '../receipts/state.js';
import { EarlierRoot } from '../run/earlier-root.js';
import { refuse } from '../run/prerequisites.js';
import type { Controls } from '../run/run.js';
import { buildResults } from '../scoring/results/build.js';
import { lineageOf, standingOf } from '../scoring/results/parent.js';
import type { StudyChange } from '../spec/compare/types.js';
import { inputsDir } from '../spec/snapshot.js';
import type { Study } from '../spec/types.js';
import type { Registry } from '../step/define.js';
import { CANARY } from '../workspace/frozen-study.js';
import { diffStudies } from './diff.js';
import { beginRun, checkRun } from './run.js';

export interface RegradeRequest extends Controls {
  root: string;
  /** In place of the parent's snapshot. */
  study?: Study;
}

/** A root's snapshot, as a study that can be frozen again. */
function studyIn({ store, spec, started }: EarlierRoot): Study {
  const file = store.path('study/study.json');
  const written = readdirSync(store.path('study')).filter((name) => /^extends-\d+\.yaml$/.test(name));
  const names = ['study.yaml', ...written.map((_, index) => `extends-${index + 1}.yaml`)];
  return {
    ...{ file, spec, digest: started.digest, overrides: started.overrides },
    sources: Object.fromEntries(Object.keys(spec.inputs).map((key) => [key, join(inputsDir(store.root), key)])),
    texts: names.map((name) => readFileSync(store.path(`study/${name}`), 'utf8')),
    locate: () => ({ file, line: 1, column: 1 }),
  };
}

const WORK_KEYS = /^(cells\b.*\.((base|prompt)$|phases\b)|phases\b|repeats$|limits\.time$|isolation\.history$)/;
const ARM_KEY = /^arms(?:\.[\w-]+|\[".*?"\])(.+)$/;
const ACCOUNT_KEY = /^(\.cells(\.[\w-]+|\[".*?"\]))?\.(label|auth|claim|marks|journal|awards|metrics)\b/;

/** The new root would describe work that was never done that way. */
function misdescriptions(changes: StudyChange[]): Problem[] {
  const aboutArm = (path: string) => !ACCOUNT_KEY.test(ARM_KEY.exec(path)?.[1] ?? '.label');
  return changes
    .filter(({ path, kind }) => kind !== 'labels' && (WORK_KEYS.test(path) || aboutArm(path)))
    .map(({ path }) => ({
      message: `${path} differs from the run's, and a regrade does not do the work again.`,
      remedy: 'Change it back, or use "fairtrial run --reuse", which runs only what changed.',
    }));
}

const lateDecisions = (changes: StudyChange[]): Problem[] =>
  changes
    .filter(({ path }) => /^decide\b/.test(path))
    .map(({ path }) => ({
      message: `${path} differs from the run's. A rule that is chosen once the results are known has no bound on its errors.`,
      remedy: 'Change it back, or start a new run.',
    }));

/** Starts a root that grades another's saved diffs again. The other is only read. */
export async function regradeRoot(folder: string, registry: Registry, request: RegradeRequest) {
  const earlier = new EarlierRoot(folder);
  const { store, started, state } = earlier;
  if (lockOwner(store.root)) throw unmet(`The run in ${folder} is under way.`, 'Wait for it to end.');
  if (started.mode === 'admit') throw unmet(`${folder} ran the gates only, so it has no diff to grade.`);
  if (isWithin(store.root, resolve(request.root))) throw invalid('The new root must lie outside the old one.');

  const study = request.study ?? studyIn(earlier);
  const { changes } = request.study ? await diffStudies(store.root, study, async () => study) : { changes: [] };
  const problems = [...misdescriptions(changes), ...lateDecisions(changes)];
  if (problems.length > 0) throw new Refusal('invalid', problems);
  const judged = (id: string) => started.cells.includes(id) && state.cells.get(id)?.admission;
  const cells = study.spec.cells.map(({ id }) => id).filter(judged);
  const arms = started.arms.filter((name) => Object.hasOwn(study.spec.arms, name));
  if (cells.length === 0 || arms.length === 0) throw unmet(`The study and ${folder} have no trial in common.`);
  const checked = await checkRun(study, registry, { root: request.root, cells, arms }, { regrade: true });
  refuse(checked.problems);

  const results = buildResults(earlier.spec, state);
  const parent: Parent = {
    run: started.id,
    root: store.root,
    head: readChain(store.root, () => {}).hash,
    answer: results.answer,
    changes: changes.map(({ kind: _, ...change }) => change),
    earlier: lineageOf(results.parent),
    trials: Object.fromEntries(results.trials.map((trial) => [trialKey(trial), standingOf(trial)])),
    amendments: state.amendments,
  };
  return beginRun(study, registry, request, checked, {
    // With the parent's canary, a transcript that holds it is still a breach.
    files: {
      [CANARY]: readFileSync(store.path(CANARY), 'utf8'),
      [`parent/${RESULTS}`]: `${JSON.stringify(results, null, 2)}\n`,
    },
    hidden: [store.root, ...started.hidden],
    data: { parent, ...(!request.study && { file: started.file }) },
  });
}
