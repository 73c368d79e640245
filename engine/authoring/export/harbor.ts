import { copyFileSync, cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { packageFile } from '../../base/package.js';
import { shellQuoted } from '../../base/shell.js';
import { listOf } from '../../base/text.js';
import { goingOnAfterFailures } from '../../checks/runners.js';
import { Baseline } from '../../git/baseline.js';
import { layFiles } from '../../git/overlay.js';
import { matcher } from '../../git/protect.js';
import { run } from '../../git/run.js';
import type { RunState } from '../../receipts/state.js';
import type { Store } from '../../receipts/store.js';
import { inputsDir } from '../../spec/snapshot.js';
import type { Cell, Check, Spec } from '../../spec/types.js';
import { Inputs } from '../../workspace/inputs.js';
import { type PreparedCell, preparedCells, protectionOf, sealedIn } from '../../workspace/prepared-cell.js';
import { withTempFolder } from '../../workspace/temp-folder.js';
import type { VerifierOrder } from './harbor-verifier.js';
import type { Exported } from './types.js';

/* Admitted cells as Harbor tasks. Each has fairtrial's own verifier, so a reward of 1 means what a pass means here. */

/** The first whose program a cell's commands name gives the image, unless the study has its own. */
const IMAGES = [
  [/\b(python3?|pytest|pip|uv|poetry)\b/, 'python:3.12-bookworm'],
  [/\bcargo\b/, 'rust:1-bookworm'],
  [/\bgo (test|mod|build)\b/, 'golang:1-bookworm'],
  [/\b(mvn|gradlew?)\b/, 'maven:3-eclipse-temurin-17'],
] as const;
const NODE_IMAGE = 'node:20-bookworm';

function dockerfileOf(spec: Spec, cell: Cell, check: Check): string {
  const commands = [cell.install?.run, cell.setup, check.run].join('\n');
  const image = spec.isolation.image ?? IMAGES.find(([pattern]) => pattern.test(commands))?.[1] ?? NODE_IMAGE;
  return [
    `FROM ${image}`,
    '# The verifier runs on Node.',
    `COPY --from=${NODE_IMAGE} /usr/local/bin/node /opt/fairtrial/node`,
    'COPY . /opt/fairtrial/environment',
    'RUN sh /opt/fairtrial/environment/build.sh',
    'WORKDIR /workspace\n',
  ].join('\n');
}

function taskFileOf(spec: Spec, cell: Cell, check: Check, { sealed }: PreparedCell): string {
  const { time, memory, disk } = spec.limits;
  const megabytes = (bytes?: number) => bytes && Math.ceil(bytes / 2 ** 20);
  return `${stringify({
    schema_version: '1.4',
    metadata: { study: spec.name, cell: cell.id, base: sealed.base, tags: cell.tags },
    agent: { timeout_sec: time },
    // The check's own limit is kept by the verifier. The rest is for `prepare`.
    verifier: { timeout_sec: check.timeout + 3600 },
    environment: { build_timeout_sec: 3600, memory_mb: megabytes(memory), storage_mb: megabytes(disk), env: spec.env },
  })}\n`;
}

interface Source {
  spec: Spec;
  store: Store;
  inputs: Inputs;
}

async function writeTask(
  { spec, store, inputs }: Source,
  cell: Cell,
  prepared: PreparedCell,
  dir: string,
  temp: string,
) {
  const check = cell.checks.acceptance as Check;
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
  };
  const template = (name: string) => cpSync(packageFile('templates', 'harbor', name), join(dir, name));
  write('instruction.md', inputs.text(cell.prompt));
  write('task.toml', taskFileOf(spec, cell, check, prepared));

  // Archives keep `.git`, links and modes, which an upload may not.
  const baseline = await Baseline.create(sealedIn(store, prepared), temp);
  const archive = (folder: string, name: string) =>
    run('tar', ['-czf', join(dir, 'environment', name), '-C', folder, '.']);
  write('environment/Dockerfile', dockerfileOf(spec, cell, check));
  template('environment/build.sh');
  await archive(baseline.tree, 'repository.tar.gz');
  const variables = Object.entries(spec.env).map(([name, value]) => `export ${name}=${shellQuoted(value)}\n`);
  write('environment/variables', variables.join(''));
  await archive(inputs.forFeedback(JSON.stringify([cell.install, cell.setup])), 'inputs.tar.gz');
  if (cell.setup !== null) write('environment/setup', cell.setup);
  if (cell.install) {
    const keyFiles = join(temp, 'key');
    mkdirSync(keyFiles);
    layFiles(keyFiles, await baseline.filesAfter(null, matcher(cell.install.key), { checkedOut: true }));
    await archive(keyFiles, 'key-files.tar.gz');
    write('environment/install', cell.install.run);
  }

  const command = { run: check.run, env: { ...spec.env, ...check.env, TRIAL_CELL: cell.id } };
  const order: VerifierOrder = {
    check: { ...check, ...(prepared.goesOn ? goingOnAfterFailures(command) : command) },
    prepare: cell.prepare,
    staged: prepared.staged && !check.withoutGit,
    tests: prepared.tests,
    expectation: prepared.expectation,
    protection: protectionOf(cell, prepared),
    testDependencies: prepared.testDependencies && store.read(prepared.testDependencies).toString('base64'),
    hidden: prepared.hidden.map(({ path, mode, file }) => ({
      ...{ path, mode },
      content: file && store.read(file).toString('base64'),
    })),
  };
  write('tests/order.json', JSON.stringify(order));
  template('tests/test.sh');
  copyFileSync(packageFile('dist', 'harbor-verifier.mjs'), join(dir, 'tests/verifier.mjs'));
  cpSync(inputs.forChecks(), join(dir, 'tests/inputs'), { recursive: true });
  if (!prepared.oracle) return;
  write('solution/oracle.patch', store.read(prepared.oracle.patch));
  template('solution/solve.sh');
}

/** Writes one folder for each admitted cell that a single check, with no services, can decide. */
export async function writeHarborTasks(spec: Spec, store: Store, state: RunState, out: string): Promise<Exported> {
  const prepared = preparedCells(store, state);
  const admitted = spec.cells.filter(({ id }) => prepared.has(id));
  const fits = ({ checks: { acceptance } }: Cell) => acceptance && Object.keys(acceptance.services).length === 0;
  const cells = admitted.filter(fits);
  await withTempFolder(async (temp) => {
    const source = { spec, store, inputs: new Inputs(spec, inputsDir(store.root), temp.newPath()) };
    for (const cell of cells)
      await temp.withPath((dir) =>
        writeTask(source, cell, prepared.get(cell.id) as PreparedCell, join(out, cell.id), dir),
      );
  });
  const unfit = admitted.filter((cell) => !fits(cell)).map(({ id }) => id);
  const mounts = [spec.isolation, ...cells.flatMap(({ checks }) => checks.acceptance ?? [])].flatMap(
    (part) => part.mounts,
  );
  const notes = [
    unfit.length > 0 && `Left out, since they have no acceptance check, or one that needs services: ${listOf(unfit)}.`,
    spec.graders.length > 0 && "The study's graders are not exported, so only the acceptance check decides a reward.",
    mounts.length > 0 && `The tasks lack what the study mounts: ${listOf([...new Set(mounts)])}.`,
    !spec.isolation.image && "Each Dockerfile starts from an image that fits the cell's commands. Check its version.",
  ];
  return { text: '', trials: 0, files: cells.map(({ id }) => id), notes: notes.filter((note) => note !== false) };
}
