import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkPins, initStudy, loadStudy, mineStudy } from '../../dist/index.js';
import { armKeysOf } from '../../engine/authoring/arm-options.js';
import { writeArms } from '../../engine/authoring/write-arms.js';
import { tempDir } from '../support/files.js';
import { fairtrial } from '../support/study.js';

const dir = tempDir({
  'old/AGENTS.md': 'Be brief.\n',
  'new/AGENTS.md': 'Be thorough.\n',
  'imports.md': '@AGENTS.md\nAlso this.\n',
  'copy.md': 'Be brief.\n',
  'skill/SKILL.md': '---\nname: skill\ndescription: A skill.\n---\n',
});
const at = (...paths) => paths.map((path) => join(dir, path));
const keysFor = (options) => armKeysOf(options, (path) => path.slice(dir.length + 1));

test.each([
  [['codex:a', 'codex:b'], ['a', 'b'], ['model']],
  [
    ['codex', 'claude:sonnet'],
    ['codex', 'sonnet'],
    ['agent', 'model'],
  ],
  [['codex:a', 'claude:a'], ['codex-a', 'claude-a'], ['agent']],
  [['codex:a', '{ agent: codex, model: a, effort: high }'], ['a', 'a-high'], ['effort']],
  [['opencode:ollama/qwen3:8b', 'opencode:ollama/Qwen3-8b'], ['ollama-qwen3-8b', 'ollama-Qwen3-8b-2'], ['model']],
  [['codex:oracle', 'codex:5', 'codex:constructor'], ['oracle-2', 'arm-5', 'arm-constructor'], ['model']],
])('the agents %j become the arms %j, and the first is the baseline', (agents, names, vary) => {
  const made = keysFor({ agents });
  expect(Object.keys(made.arms)).toEqual(names);
  expect(made).toMatchObject({ vary, decide: { baseline: names[0], goal: 'better' } });
});

test("an instruction file goes where its CLI looks, and the repository's own are removed unless it imports them", () => {
  expect(keysFor({ agents: ['codex'], instructions: at('old/AGENTS.md', 'new/AGENTS.md') }).arms).toEqual({
    'old-AGENTS': { agent: 'codex', files: { 'AGENTS.override.md': null, 'AGENTS.md': { file: 'old/AGENTS.md' } } },
    'new-AGENTS': { agent: 'codex', files: { 'AGENTS.override.md': null, 'AGENTS.md': { file: 'new/AGENTS.md' } } },
  });
  const { without, imports } = keysFor({ agents: ['claude'], instructions: at('imports.md') }).arms;
  const others = { '.claude/CLAUDE.md': null, 'CLAUDE.local.md': null };
  expect(without.files).toEqual({ ...others, 'CLAUDE.md': null, 'AGENTS.md': null });
  expect(imports.files).toEqual({ ...others, 'CLAUDE.md': { file: 'imports.md' } });
});

test.each([
  [{ agents: ['gpt-5'] }, /is not codex, claude/],
  [{ agents: ['{ agent: codex'] }, /not a YAML map/],
  [{ agents: ['{ agent: noop }'] }, /an agent that runs/],
  [{ agents: ['{ agent: gemini, effort: high }'] }, /cannot pin effort/],
  [{ agents: ['{ agent: codex, modle: a }'] }, /modle/],
  [{ agents: ['codex', 'codex'] }, /the same agent/],
  [{ agents: ['codex', 'claude'], margin: '10' }, /10%/],
  [{ agents: ['codex', 'claude'], instructions: at('copy.md') }, /two things at once/],
  [{ agents: ['codex'], saves: 'cost' }, /--saves needs two things/],
  [{ instructions: at('copy.md') }, /needs an agent/],
  [{ agents: ['codex'], instructions: at('missing.md') }, /missing\.md cannot be read/],
  [{ agents: ['codex'], instructions: at('skill') }, /is a folder/],
  [{ agents: ['codex'], instructions: at('copy.md', 'old/AGENTS.md') }, /same content/],
  [{ agents: ['codex'], skills: at('old') }, /not a folder with a SKILL\.md/],
  [{ agents: ['codex'], set: ['arms.codex.effort=low'] }, /--set arms\.codex\.effort/],
])('%j is refused before the repository is opened', async (options, message) => {
  const out = join(dir, 'refused');
  await expect(mineStudy(join(dir, 'no-repository'), { out, ...options })).rejects.toThrow(message);
  await expect(initStudy(out, 'compare', options)).rejects.toThrow(message);
  expect(existsSync(out)).toBe(false);
});

const EDITED = `# My study
version: 1
name: edited
question: Is it worth it?
repo: .
arms:
  noop: { agent: noop }
  mine: { agent: codex, effort: low } # tuned
budget: { tokens: 20M }
checks:
  acceptance: { run: "true" }
cells:
  - id: 5.10 # keep
    base: 0123456
    prompt: Fix it.
`.replaceAll('\n', '\r\n');

test('new arms replace the old ones of an edited study, which keeps all else and leaves a copy', async () => {
  const file = join(tempDir({ 'study.yaml': EDITED }), 'study.yaml');
  expect(writeArms(file, {})).toEqual({ arms: ['mine'], question: null, earlierStudy: null });
  expect(readFileSync(file, 'utf8')).toBe(EDITED);

  const { earlierStudy } = writeArms(file, { agents: ['codex'], skills: at('skill'), budget: { cost: 5 } });
  expect(readFileSync(earlierStudy, 'utf8')).toBe(EDITED);
  expect(readFileSync(file, 'utf8')).toContain('- id: 5.10 # keep\r\n    base: 0123456\r\n');
  const study = await loadStudy(file);
  expect(await checkPins(study)).toEqual([]);
  expect(Object.keys(study.spec.arms)).toEqual(['noop', 'without', 'skill']);
  expect(study.spec).toMatchObject({
    question: 'Is it worth it?',
    budget: { cost: 5, tokens: 20e6 },
    vary: ['skills'],
  });
});

test('the same flags again renew the pins, and other flags drop the inputs of the old arms', async () => {
  const folder = tempDir({ 'notes.md': 'One.\n' });
  const options = { agents: ['codex'], instructions: [join(folder, 'notes.md')] };
  const { study } = await initStudy(join(folder, 'study'), 'compare', options);
  writeFileSync(options.instructions[0], 'Two.\n');
  expect(writeArms(study, options).earlierStudy).toBeNull();
  expect(await checkPins(await loadStudy(study))).toEqual([]);

  rmSync(options.instructions[0]);
  writeArms(study, { agents: ['codex:a', 'codex:b'] });
  const replaced = await loadStudy(study);
  expect([await checkPins(replaced), replaced.spec.question]).toEqual([[], 'Does b pass more tasks than a?']);
});

test.each([
  ['compare', { baseline: 'a', goal: 'better' }],
  ['fleet', { baseline: 'a', goal: 'better' }],
  ['supervised', undefined],
])('init %s takes the agents in place of its scripted one', async (kind, decide) => {
  const flags = ['--agent', 'codex:a', '--agent', 'codex:b', '--budget', '$2.50', '--json'];
  const { study, fillIn, arms } = (await fairtrial(['init', kind, '--out', tempDir(), ...flags])).json;
  const text = readFileSync(study, 'utf8');
  expect([arms, parse(text).decide, parse(text).budget]).toEqual([['a', 'b'], decide, { cost: 2.5 }]);
  expect(text).not.toContain('in place of the scripted one');
  for (const { line, text: what } of fillIn) expect(text.split('\n')[line - 1]).toContain(what);
  expect(await checkPins(await loadStudy(study))).toEqual([]);
});
