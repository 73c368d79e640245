import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkPins, loadStudy } from '../dist/index.js';
import { tempDir, writeFiles } from './support/files.js';
import { blocksOf } from './support/guides.js';
import { CHECKOUT, FIX, makeStudy, run, scripted, WORK } from './support/study.js';

const pages = ['README.md', ...readdirSync(join(CHECKOUT, 'docs'), { recursive: true }).map((name) => `docs/${name}`)];
const yaml = pages
  .filter((page) => page.endsWith('.md'))
  .flatMap((page) => blocksOf(page, 'yaml').map((text, index) => [`${page}, block ${index + 1}`, text]));
const shown = yaml.filter(([, text]) => /^(#.*\n|\n)*version: 1\b/.test(text));
const shipped = readdirSync(join(CHECKOUT, 'studies')).filter((name) =>
  existsSync(join(CHECKOUT, 'studies', name, 'study.yaml')),
);

test('there are studies to validate, in the manual and in the package', () => {
  expect(shown.length).toBeGreaterThan(0);
  expect(shipped).toContain('minimist');
});

test.each(yaml)('%s is YAML', (_name, text) => expect(() => parse(text, { merge: true })).not.toThrow());

// The files that an example names do not exist, so its pins cannot be checked.
test.each(shown)('%s is a valid study', async (_name, text) => {
  const study = await loadStudy(join(tempDir({ 'study.yaml': text }), 'study.yaml'));
  expect(study.spec.cells.length).toBeGreaterThan(0);
});

test.each(shipped)('studies/%s is valid, and its pins hold', async (name) => {
  expect(await checkPins(await loadStudy(join(CHECKOUT, 'studies', name, 'study.yaml')))).toEqual([]);
});

const [stepExample, libraryExample] = blocksOf('docs/steps.md', 'js');

test('the step in docs/steps.md does what the page says', async () => {
  const graders = parse(blocksOf('docs/steps.md', 'yaml').find((text) => text.startsWith('graders:')));
  const arms = { small: scripted(FIX), large: scripted(`${FIX}; yes | head -n 50 > more.txt`) };
  const study = await run({ ...graders, arms }, { files: { 'small-diff.mjs': stepExample } });
  expect(study.outcomes).toEqual({ small: 'passed', large: 'failed:too-large' });
  expect(study.trial('large').metrics.addedLines).toBe(51);
});

test('the script in docs/steps.md runs a study through the library', () => {
  const folder = writeFiles(makeStudy().folder, { 'script.mjs': libraryExample });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(CHECKOUT, join(folder, 'node_modules/fairtrial'));
  const env = { ...process.env, FAIRTRIAL_WORK: WORK };
  const printed = execFileSync(process.execPath, ['script.mjs'], { cwd: folder, env, encoding: 'utf8' });
  const { answer, trials } = JSON.parse(readFileSync(join(folder, 'runs/first/results.json'), 'utf8'));
  expect(printed).toBe(`${answer}\n`);
  expect(trials.map(({ outcome }) => outcome)).toEqual(['passed', 'passed']);
});

test.each(pages.filter((page) => page.endsWith('.md')))('every link in %s leads somewhere', (page) => {
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = [...readFileSync(join(CHECKOUT, page), 'utf8').matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const file = path ? join(CHECKOUT, page, '..', path) : join(CHECKOUT, page);
    return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
