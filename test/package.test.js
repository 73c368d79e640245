import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { tempDir, writeFiles } from './support/files.js';
import { CHECKOUT, fairtrial, makeStudy, ONLINE, resultsOfCommand } from './support/study.js';

const manifest = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
const app = tempDir({ 'package.json': '{ "type": "module" }' });
const installed = join(app, 'node_modules/fairtrial');
const cli = join(installed, manifest.bin.fairtrial);

beforeAll(() => {
  // Packing builds dist/ anew, which other tests are running. So a copy is packed.
  const copy = tempDir();
  const isSource = (path) => !/^(\.git|node_modules|dist|runs|test)$/.test(path.slice(CHECKOUT.length));
  cpSync(CHECKOUT, copy, { recursive: true, filter: isSource });
  symlinkSync(join(CHECKOUT, 'node_modules'), join(copy, 'node_modules'));
  // npm cannot bundle through that link.
  writeFiles(copy, { 'package.json': JSON.stringify({ ...manifest, bundleDependencies: false }) });
  execFileSync('npm', ['pack', '--pack-destination', app], { cwd: copy, stdio: 'pipe' });
  execFileSync('tar', ['-xzf', `${manifest.name}-${manifest.version}.tgz`], { cwd: app });
  // Only what the package declares is within its reach. Links stand in for the bundled copies.
  for (const name of Object.keys(manifest.dependencies)) {
    const link = join(app, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(CHECKOUT, 'node_modules', name), link);
  }
  renameSync(join(app, 'package'), installed);
});

test('the tarball runs a study with a custom step, outside the checkout', async () => {
  const step = `import { defineStep, ok } from 'fairtrial';
    export default defineStep({ name: 'mark', stage: 'grade', run: () => ok(null, { metrics: { marked: 1 } }) });`;
  const { file, root } = makeStudy({ graders: [{ uses: './mark.mjs' }] }, { files: { 'mark.mjs': step } });
  const study = await resultsOfCommand(['run', file, '--root', root], root, { cli });
  expect(study.trial()).toMatchObject({ outcome: 'passed', metrics: { marked: 1 } });
  expect(study.read('report.md')).toContain('fixer');
});

test('the tarball holds the default study and its inputs', async () => {
  const { json } = await fairtrial(['validate', join(installed, 'studies/minimist/study.yaml'), '--json'], { cli });
  expect(json).toMatchObject({ ok: true, study: { name: 'minimist' } });
});

test("the library's types hold in a strict project, and are not `any`", () => {
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2023', noEmit: true, types: [] };
  writeFiles(app, {
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['use.ts'] }),
    'use.ts': `import { defineStep, diffStudies, loadStudy, ok, readResults, runStudy } from 'fairtrial';
      const study = await loadStudy('study.yaml');
      const rate: number | null | undefined = (await runStudy(study, { jobs: 2 })).arms.luna?.rate;
      const verdict: 'identical' | 'comparable' | 'not-comparable' = (await diffStudies(study, 'root')).verdict;
      // @ts-expect-error
      (await readResults('root')).trials[0].outcome satisfies number;
      // @ts-expect-error: a gate has no agent.
      defineStep({ name: 'gate', stage: 'cell', run: ({ agent }) => ok() });
      export { rate, verdict };`,
  });
  const { status, stdout } = spawnSync(join(CHECKOUT, 'node_modules/.bin/tsc'), { cwd: app, encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

if (process.env.FAIRTRIAL_TEST_ALL) {
  test('the last commit installs globally from a git URL, and runs a study', async () => {
    const prefix = tempDir();
    const env = { ...process.env, ...ONLINE };
    execFileSync('npm', ['install', '--global', '--prefix', prefix, `git+file://${CHECKOUT}`], { env, stdio: 'pipe' });
    const { file, root } = makeStudy();
    const study = await resultsOfCommand(['run', file, '--root', root], root, { cli: join(prefix, 'bin/fairtrial') });
    expect(study.trial().outcome).toBe('passed');
  }, 600_000);
}
