import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readIfPresent } from '../../base/files.js';
import { LIMITS } from '../../base/limits.js';
import { judge } from '../../checks/expectation.js';
import { REPORTS } from '../../checks/formats/index.js';
import { readReport } from '../../checks/read.js';
import { readWrittenReport } from '../../checks/report-files.js';
import type { Expectation } from '../../checks/types.js';
import { layFiles } from '../../git/overlay.js';
import { type Protection, protectedAmong } from '../../git/split.js';
import { layTestDependencies } from '../../git/test-dependencies.js';
import type { Check } from '../../spec/types.js';

/* A program of its own, which runs in a Harbor task's container after the agent. Its argument is the folder of tests. */

export interface VerifierOrder {
  check: Check;
  prepare: string | null;
  /** The build asks git for its files, so the work must be in the index. */
  staged?: boolean;
  tests: string[];
  expectation: Expectation | null;
  protection: Protection;
  /** Base64: the development dependencies that the oracle adds for its tests. */
  testDependencies?: string;
  /** `content` is base64, or null for a file that the oracle removes. */
  hidden: { path: string; mode?: string; content: string | null }[];
}

const WORKSPACE = '/workspace';
const START = '/opt/fairtrial/start.git';
const SEALED = '/opt/fairtrial/sealed.git';
const LOGS = '/logs/verifier';

const folder = process.argv[2] ?? '';
const order: VerifierOrder = JSON.parse(readFileSync(join(folder, 'order.json'), 'utf8'));
const { check, expectation } = order;
const own = mkdtempSync(join(tmpdir(), 'verifier-'));
const places = Object.fromEntries(['OUT', 'STATE', 'TOOLS'].map((name) => [`TRIAL_${name}`, join(own, name)]));
const env = { ...process.env, PYTHONHASHSEED: '0', ...check.env, ...places, TRIAL_INPUTS: join(folder, 'inputs') };

function git(args: string[], input?: string): string[] {
  const options = { cwd: WORKSPACE, input, encoding: 'utf8', maxBuffer: LIMITS.diffBytes } as const;
  return execFileSync('git', [`--git-dir=${START}`, '--work-tree=.', ...args], options)
    .split('\0')
    .filter(Boolean);
}

/** Takes back the agent's changes to tests and to the runner's settings. */
async function undoProtected(): Promise<void> {
  const added = new Set(git(['ls-files', '-z', '--others', '--exclude-standard']));
  const changed = [...git(['ls-files', '-z', '--modified']), ...added];
  const textOf = (path: string) => readIfPresent(join(WORKSPACE, path), 1024 * 1024)?.data.toString() ?? '';
  const read = async (paths: string[]) => new Map(paths.map((path) => [path, textOf(path)]));
  const paths = [...(await protectedAmong({ changed, added }, order.protection, read))];
  layFiles(
    WORKSPACE,
    paths.map((path) => ({ path, content: null })),
  );
  git(['checkout-index', '-z', '--force', '--stdin'], paths.filter((path) => !added.has(path)).join('\0'));
}

/** As in a check's tree, git knows base and nothing of the agent's commits, index or settings. */
function restoreGit(): void {
  const gitDir = join(WORKSPACE, '.git');
  rmSync(gitDir, { recursive: true, force: true });
  if (!check.withoutGit) cpSync(SEALED, gitDir, { recursive: true });
}

function layHiddenTests(): void {
  const decoded = (content: string | null) => (content === null ? null : Buffer.from(content, 'base64'));
  layFiles(
    WORKSPACE,
    order.hidden.map((file) => ({ ...file, content: decoded(file.content) })),
  );
}

const succeeds = (command: string | null, cwd = WORKSPACE): boolean =>
  command === null || spawnSync('sh', ['-c', command], { cwd, env, stdio: 'inherit' }).status === 0;

async function verdict(): Promise<{ green: boolean; detail: string | null }> {
  if (!succeeds(check.setup, places.TRIAL_TOOLS)) throw new Error("The check's own setup failed.");
  restoreGit();
  if (check.tree === 'source') await undoProtected();
  layHiddenTests();
  if (order.testDependencies) await layTestDependencies(WORKSPACE, Buffer.from(order.testDependencies, 'base64'));
  if (order.staged && !succeeds('git add --all')) throw new Error('The work could not be staged.');
  if (!succeeds(order.prepare)) return { green: false, detail: 'The prepare step failed.' };
  layHiddenTests();

  const merges = check.format !== 'exit-code' && REPORTS[check.format].mergesStreams;
  const TRIAL_REPORT = join(own, 'report');
  const { status, signal, stdout, stderr } = spawnSync(
    'sh',
    ['-c', `${merges ? 'exec 2>&1; ' : ''}${check.run}`, 'sh', ...order.tests],
    {
      ...{ cwd: WORKSPACE, env: { ...env, TRIAL_REPORT }, encoding: 'utf8' as const, maxBuffer: LIMITS.reportBytes },
      ...{ timeout: Math.ceil(check.timeout * 1000), killSignal: 'SIGKILL' as const },
    },
  );
  writeFileSync(join(LOGS, 'output.txt'), stdout + stderr);
  const written = readWrittenReport(TRIAL_REPORT, check.format, LIMITS.reportBytes);
  const report = await readReport({
    ...{ format: check.format, exitCode: status, timedOut: signal !== null, stderr, strip: [WORKSPACE] },
    ...(written?.size ? { stdout, text: written.data.toString() } : { text: stdout }),
    known: expectation && !expectation.listed ? [...expectation.expected, ...expectation.tolerated] : undefined,
  });
  return judge({ ...report, check: 'acceptance', exitCode: status, output: '', seconds: 0, dir: '' }, expectation);
}

// A verifier that breaks writes no reward, which Harbor tells apart from a reward of 0.
for (const path of [LOGS, ...Object.values(places)]) mkdirSync(path, { recursive: true });
const result = await verdict();
writeFileSync(join(LOGS, 'verdict.json'), `${JSON.stringify(result, null, 2)}\n`);
writeFileSync(join(LOGS, 'reward.txt'), result.green ? '1\n' : '0\n');
