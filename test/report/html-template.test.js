import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadStudy } from '../../dist/index.js';
import { tempDir } from '../support/files.js';
import { CHECKOUT, fairtrial, makeStudy, resultsOfCommand, run } from '../support/study.js';

const SPEC = { question: '<b>Which</b>?', report: { template: { file: 'team.hbs' } } };
const withTemplate = (text) => ({ files: { 'team.hbs': text } });
const [, EXAMPLE] = /```handlebars\n(.*?)```/s.exec(readFileSync(join(CHECKOUT, 'docs/report.md'), 'utf8'));

test("the manual's template lays out the page from the snapshot, and a change to it costs no trial", async () => {
  const study = await run(SPEC, withTemplate(EXAMPLE));
  const html = study.read('report.html');
  expect(html).toContain('<h1>&lt;b&gt;Which&lt;/b&gt;?</h1>');
  expect(html).toContain('fixer (scripted): 100%, unknown a trial');
  expect(html).toMatch(
    /Content-Security-Policy.*href="#trial\/value\/fixer\/1".*<article id="trial\/value\/fixer\/1"/s,
  );
  expect(html).not.toContain('id="admission"');

  writeFileSync(join(study.folder, 'team.hbs'), '{{> answer}}');
  await fairtrial(['pin', study.file]);
  expect((await fairtrial(['diff', study.root, study.file, '--json'])).json.verdict).toBe('comparable');
  for (const more of [[], ['--set', 'report=null', '--set', 'inputs=null']]) {
    const root = tempDir();
    const again = await resultsOfCommand(['run', study.file, '--root', root, '--reuse', study.root, ...more], root);
    expect(again.trial().reusedFrom).toBe(study.results.run.id);
    expect(again.read('report.html')).toMatch(/<ins>\+fixed.*Fix the value\./s);
  }

  const moved = join(tempDir(), 'moved');
  cpSync(study.root, moved, { recursive: true });
  rmSync(study.dir, { recursive: true });
  expect((await fairtrial(['audit', moved])).code).toBe(0);
});

test('a template that fails on the results leaves them whole, with the standard report and the reason', async () => {
  const study = await run(SPEC, withTemplate('{{percent answer}}'));
  expect(study.code).toBe(0);
  expect(JSON.parse(study.read('results.json'))).toEqual(study.results);
  expect(study.read('report.html')).toMatch(/team\.hbs failed.*takes a number.*id="rates"/s);
  expect((await fairtrial(['audit', study.root])).code).toBe(0);
});

const { file, folder } = makeStudy(SPEC, withTemplate(''));
function load(text) {
  writeFileSync(join(folder, 'team.hbs'), text);
  return loadStudy(file);
}

test.each([
  ['\n {{anwser}}', /team\.hbs:2:4 .*"anwser".*Did you mean "answer"/s],
  ['{{#each arms as |arm|}}\n\n{{arm.mean.cots}}{{/each}}', /team\.hbs:3:3 .*Did you mean "cost"/s],
  ['{{#each trials}}{{#if score}}{{answer}}{{/if}}{{/each}}', /no "answer" there/],
  ['{{precent 1}}', /:1:1 .*not a helper.*"percent"/s],
  ['{{percent}}', /takes one value/],
  ['{{> rate}}', /not a part of the report.*"rates"/s],
  ['a\n{{answer}\nb', /team\.hbs:2 .*malformed/],
  ['\n{{#if answer}}{{/each}}', /team\.hbs:2 .*if doesn't match each/],
  ['{{#each arms}}', /ends inside a block/],
  ['', /empty/],
  [Buffer.from('Café', 'latin1'), /not UTF-8/],
  [Buffer.from('\ufeff{{answer}}', 'utf16le'), /not UTF-8/],
])('%j is refused before the run', (text, message) => expect(load(text)).rejects.toThrow(message));

test.each([
  '\ufeff{{study.name}}\r\n{{trials.length}} {{arms.fixer.interval.[0]}} {{trials.[0].score.total}}',
  '{{#each trials}}{{@index}} {{../answer}} {{@root.run.id}} {{#with usage}}{{cost}}{{else}}{{cell}}{{/with}}{{/each}}',
  '{{#*inline "row"}}{{rate}}{{/inline}}{{#each arms}}{{> row}}{{/each}}',
  '{{#each trials}}{{#with (lookup ../arms arm)}}{{kind}}{{/with}}{{/each}}',
])('%j is accepted', (text) => expect(load(text)).resolves.toMatchObject({ spec: { report: SPEC.report } }));
