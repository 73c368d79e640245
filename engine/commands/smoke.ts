import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeItem } from '../adapters/treatment.js';
import { parseTranscript, TRANSCRIPT } from '../agents/transcript.js';
import { Attempt, type Runtime } from '../attempt/attempt.js';
import { work } from '../attempt/work.js';
import { invalid, type Problem, unmet } from '../base/refusal.js';
import { makeWorkFolder } from '../base/scratch.js';
import { oneLine } from '../base/text.js';
import { admitCell } from '../cell/admit.js';
import { removeTree } from '../git/trash.js';
import type { Delivery, Usage } from '../receipts/data.js';
import { armTurnsOf } from '../receipts/state.js';
import { located } from '../run/prerequisites.js';
import { reposOf, withScratchRuntime } from '../run/runtime.js';
import { deliveredIn } from '../scoring/results/delivery.js';
import { isRealCli, isRecorded } from '../spec/agents.js';
import type { Spec, Study } from '../spec/types.js';
import { defineStep, type Registry } from '../step/define.js';
import { type PreparedCell, readPreparedCell } from '../workspace/prepared-cell.js';
import { withTempFolder } from '../workspace/temp-folder.js';
import { checkRun, type RunRequest } from './run.js';

const PROMPT =
  'This is a test of your setup. Run the shell command `echo ready` once, then reply with the word it printed.';
const LONGEST_SECONDS = 300;

const oneTurn = defineStep<'trial'>({
  name: 'smoke',
  stage: 'trial',
  run: async ({ agent }) => (await agent.turn(PROMPT)).ending,
});

/** What one tiny turn of an arm showed. */
export interface SmokedArm {
  arm: string;
  ok: boolean;
  /** The turn ended well, so the sign-in, the network and the model's name work. */
  answered: boolean;
  /** A shell command ran. Null for a `command` agent, which need not say. */
  shell: boolean | null;
  /** As the agent reported them. */
  model: string | null;
  version: string | null;
  usage: Usage | null;
  seconds: number | null;
  delivered: Delivery[];
  /** Where the transcript and the raw streams are kept, until the arm's next smoke test. */
  dir: string;
}

export interface Smoke {
  ok: boolean;
  problems: Problem[];
  /** The cell whose workspace was used. */
  cell: string | null;
  /** Empty if a prerequisite was unmet, since nothing is then paid for. */
  arms: SmokedArm[];
}

/** The study with one cell, no gates, and one short turn in place of its phases. */
function shortened(spec: Spec, cell: string): Spec {
  const cells = spec.cells.filter(({ id }) => id === cell).map((own) => ({ ...own, phases: undefined }));
  const limits = { ...spec.limits, time: Math.min(spec.limits.time, LONGEST_SECONDS) };
  return { ...spec, cells, limits, gates: [], phases: [{ name: 'smoke', uses: 'smoke', with: {} }] };
}

async function smokeArm(runtime: Runtime, prepared: PreparedCell, arm: string) {
  const attempt = new Attempt(runtime, { cell: prepared.id, arm, repeat: 1, attempt: 1, prepared, prior: null });
  const dir = join(makeWorkFolder('smoke'), `${runtime.study.spec.name.replace(/[^\w.-]+/g, '-').slice(0, 60)}.${arm}`);
  await withTempFolder(async ({ path }) => {
    attempt.begin(join(path, 'attempt'));
    await work(runtime, attempt, false);
  });
  runtime.signal.throwIfAborted();
  const evidence = join(runtime.recorder.store.root, attempt.state.dir);
  await removeTree(dir);
  if (existsSync(evidence)) cpSync(evidence, dir, { recursive: true });

  const turns = armTurnsOf(attempt.state);
  const [turn, ending] = [turns[0], attempt.state.worked?.ending];
  const events = existsSync(join(dir, TRANSCRIPT)) ? parseTranscript(readFileSync(join(dir, TRANSCRIPT), 'utf8')) : [];
  const ran = events.some((event) => event.type === 'tool' && event.tool === 'shell' && !event.failed);
  const shell = ran || (isRealCli(attempt.arm) ? false : null);
  const answered = ending?.status === 'ok';
  const delivered = deliveredIn(turns);
  const look = `The transcript and the agent's own output are in ${dir}.`;
  const wrongs = answered
    ? [
        shell === false &&
          `The model of ${arm} answered, but no shell command ran. It said: ${oneLine(turn?.reply ?? '', 200)}`,
        isRealCli(attempt.arm) && !turn?.usage && `${arm} reported no usage, so its tokens and cost would be unknown.`,
        ...delivered.map(
          (item) =>
            item.loaded === false && `The model of ${arm} did not get ${describeItem(item)}. ${item.detail ?? ''}`,
        ),
      ]
    : [`The turn of ${arm} ended as ${ending?.reason}. ${oneLine(ending?.detail ?? '', 600)}`];
  const problems = wrongs.flatMap((message) => (message ? { path: `arms.${arm}`, message, remedy: look } : []));
  const facts = {
    model: turn?.model ?? null,
    version: turn?.version ?? null,
    usage: turn?.usage ?? null,
    seconds: turn?.seconds ?? null,
  };
  return { problems, result: { arm, ok: problems.length === 0, answered, shell, ...facts, delivered, dir } };
}

/** Gives each live arm one tiny turn, in the workspace and the sandbox that the first cell's trials would have. */
export async function smokeStudy(
  study: Study,
  steps: Registry,
  request: Pick<RunRequest, 'cells' | 'arms'> & { signal?: AbortSignal },
): Promise<Smoke> {
  const { plan, machine, problems, waste } = await checkRun(study, steps, { cells: request.cells, arms: request.arms });
  const [cell] = plan.cells;
  if (cell === undefined || problems.length + waste.length > 0)
    return { ok: false, problems: [...problems, ...waste], cell: null, arms: [] };
  const live = Object.entries(study.spec.arms).filter(([name, arm]) => plan.arms.includes(name) && !isRecorded(arm));
  if (live.length === 0) throw invalid('No arm of this run has an agent that takes turns.', 'Use --check instead.');

  const spec = shortened(study.spec, cell);
  const hidden = { places: Object.values(study.sources), answers: reposOf(spec.cells) };
  const options = { registry: { ...steps, smoke: oneTurn }, backend: machine.backend, signal: request.signal, hidden };
  return withScratchRuntime({ ...study, spec }, options, async (runtime) => {
    const { prepared, reason, detail } = await admitCell(runtime, runtime.study.cell(cell));
    if (!prepared)
      throw unmet(`The cell ${cell} is rejected as ${reason}. ${detail ?? ''}`.trim(), 'Choose another with --cell.');
    const smoked = [];
    for (const [arm] of live)
      smoked.push(await smokeArm(runtime, readPreparedCell(runtime.recorder.store, prepared), arm));
    const found = located(
      study,
      smoked.flatMap((one) => one.problems),
    );
    return { ok: found.length === 0, problems: found, cell, arms: smoked.map(({ result }) => result) };
  });
}
