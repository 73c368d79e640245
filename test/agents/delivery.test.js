import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { cliEnv, hasCli, runScripts, scriptedCli, THOROUGHLY_TESTED } from '../support/clis.js';
import { answer } from '../support/mcp-server.mjs';
import { listen } from '../support/servers.js';
import { BASE, FIX, fairtrial, makeStudy, ORACLE } from '../support/study.js';

const skill = (name, more = '') => `---\nname: ${name}\ndescription: The skill of the arm.\n${more}---\nThe steps.\n`;
const skillIn = (folder) => ({ [`${folder}/skills/migrations/SKILL.md`]: { file: 'namesake.md' } });

const FILES = {
  'rules.md': 'The rule of the arm.\n',
  'other.md': 'Another rule.\n',
  'namesake.md': '---\nname: migrations\ndescription: The skill of the repository.\n---\nOther steps.\n',
  'only-gemini.json': '{"context":{"fileName":"GEMINI.md"}}',
  // As Windows saves it, in a folder of another name.
  'skills/db/SKILL.md': `\ufeff${skill('migrations').replaceAll('\n', '\r\n')}`,
  'skills/manual/SKILL.md': skill('migrations', 'disable-model-invocation: true\n'),
  'skills/manual/agents/openai.yaml': 'policy:\n  allow_implicit_invocation: false\n',
  'mcp-server.mjs': readFileSync(new URL('../support/mcp-server.mjs', import.meta.url), 'utf8'),
};
const RULES = { 'AGENTS.md': { file: 'rules.md' } };
const SKILLS = [{ file: 'skills/db' }];
const MANUAL = [{ file: 'skills/manual' }];
// codex would not wait that long by itself.
const DOCS = { run: 'sleep 1.5; node "$TRIAL_INPUTS/mcp-server.mjs"' };
const DEAD = { run: 'echo The index is missing. >&2; exit 1' };

/** `uses` calls the arm's server and skill. `shadowed` sets an instruction file and a skill that will not arrive. */
const CLIS = {
  codex: {
    uses: [
      { tool: 'exec', input: 'text(await tools.mcp__docs__lookup({}))' },
      { shell: 'cat ~/.agents/skills/migrations/SKILL.md' },
    ],
    offers: ['- migrations:', 'mcp__docs', 'mcp__far'],
    shadowed: { files: { ...RULES, 'AGENTS.override.md': { file: 'other.md' } }, skills: MANUAL },
  },
  claude: {
    uses: [
      { tool: 'mcp__docs__lookup', input: {} },
      { tool: 'Skill', input: { skill: 'migrations' } },
    ],
    offers: ['The skill of the arm', 'mcp__docs__lookup', 'mcp__far__lookup'],
    shadowed: { files: { ...RULES, 'CLAUDE.md': { file: 'other.md' } }, skills: MANUAL },
  },
  gemini: {
    uses: [
      { tool: 'mcp_docs_lookup', input: {} },
      { tool: 'activate_skill', input: { name: 'migrations' } },
    ],
    offers: ['The skill of the arm', 'mcp_docs_lookup', 'mcp_far_lookup'],
    shadowed: {
      files: { ...RULES, '.gemini/settings.json': { file: 'only-gemini.json' }, ...skillIn('.gemini') },
      skills: SKILLS,
    },
  },
  opencode: {
    uses: [
      { tool: 'docs_lookup', input: {} },
      { tool: 'skill', input: { name: 'migrations' } },
    ],
    offers: ['The skill of the arm', 'docs_lookup', 'far_lookup'],
    shadowed: {
      files: { 'CLAUDE.md': { file: 'rules.md' }, 'AGENTS.md': { file: 'other.md' }, ...skillIn('.opencode') },
      skills: SKILLS,
    },
  },
};

const serveOverHttp = () =>
  listen(async (request, response) => {
    const reply = request.method === 'POST' && answer(await json(request));
    if (reply) response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    else response.writeHead(request.method === 'POST' ? 202 : 405).end();
  });

/** Pins the skills' folders as a whole, as `fairtrial pin` does. */
const layout = (more = {}) => ({ files: FILES, folders: ['skills'], ...more });

for (const name of THOROUGHLY_TESTED) {
  describe.runIf(hasCli(name))(`the treatment of ${name}, against a scripted server`, () => {
    const { uses, offers, shadowed } = CLIS[name];
    const works = [{ shell: `${FIX}; ls "$TRIAL_INPUTS"` }, { text: 'Done.' }];
    let run;

    beforeAll(async () => {
      const far = { url: `${(await serveOverHttp()).url}/mcp` };
      const given = { files: RULES, skills: SKILLS, mcp: { docs: DOCS, far }, env: { DOCS_ANSWER: 'Forty-two.' } };
      const scripts = {
        given: { script: [...uses, ...works], ...given },
        shadowed: { script: works, ...shadowed, mcp: { docs: DEAD } },
      };
      run = await runScripts(name, scripts, {}, layout());
    });

    test('the instructions, the skill and the tools are in the first request', () => {
      const [{ text }] = run.servers.given.requests;
      for (const words of ['The rule of the arm.', ...offers]) expect(text).toContain(words);
      expect(run.servers.given.requests.at(-1).text).toMatch(/Forty-two\..*The steps\./);
    });

    test('the trial says what was loaded and used, and none of it is in the diff', () => {
      // opencode does not say which files it read, and only these two say anything of a server by its address.
      const farLoaded = ['codex', 'claude'].includes(name) || null;
      expect(run.trial('given')).toMatchObject({ outcome: 'passed', flags: [], changed: ['value.txt'] });
      expect(run.trial('given').delivered).toEqual([
        { kind: 'instructions', name: 'AGENTS.md', loaded: name === 'opencode' ? null : true, used: null },
        { kind: 'skill', name: 'migrations', loaded: true, used: true },
        { kind: 'mcp', name: 'docs', loaded: true, used: true },
        { kind: 'mcp', name: 'far', loaded: farLoaded, used: false },
      ]);
    });

    test('what is shadowed does not reach the server, and the trial is flagged', () => {
      const { requests } = run.servers.shadowed;
      // Which of two skills opencode keeps is chance.
      const absent = ['The rule of the arm.', ...offers.slice(name === 'opencode' ? 1 : 0), 'mcp-server.mjs'];
      for (const words of absent) expect(requests.at(-1).text).not.toContain(words);
      const { outcome, flags, delivered } = run.trial('shadowed');
      expect([outcome, flags]).toEqual(['passed', ['not-delivered']]);
      const missing = delivered.filter(({ loaded }) => loaded === false);
      expect(missing.map(({ kind }) => kind)).toEqual(['instructions', 'skill', 'mcp']);
      expect(missing[2].detail).toContain('The index is missing.');
    });

    test('the run warns beforehand, and the report says so and compares nothing', () => {
      expect(run.stderr).toMatch(/Warning: The model of shadowed would not get (AGENTS|CLAUDE)\.md/);
      expect(run.read('report.md')).toContain('In 1 trial of shadowed the model did not get');
      for (const report of ['report.md', 'report.html']) expect(run.read(report)).toContain('the MCP server far');
      expect(run.results.comparisons.filter(({ cells }) => cells > 0)).toEqual([]);
    });
  });
}

describe.runIf(hasCli('claude') && hasCli('codex'))('--check', () => {
  async function check(agent, settings, base, isolation) {
    const { seat } = await scriptedCli(agent, [], settings);
    const { file } = makeStudy({ arms: { a: seat }, isolation }, layout({ history: [{ ...BASE, ...base }, ORACLE] }));
    const { code, json: checked } = await fairtrial(['run', file, '--check', '--json'], { env: cliEnv() });
    return { code, said: checked.problems.map(({ message }) => message).join('\n') };
  }
  const own = { 'CLAUDE.md': 'The rule of the repository.\n' };
  const both = { ...RULES, 'CLAUDE.md': { file: 'rules.md' } };

  test.each([
    [
      'a CLAUDE.md of the repository',
      'claude',
      { files: RULES },
      own,
      'not get AGENTS.md: claude passes over it because of CLAUDE.md',
    ],
    [
      'a name that the CLI does not read',
      'codex',
      { files: { 'agents.md': { file: 'rules.md' } } },
      {},
      'not get agents.md',
    ],
    [
      'a server whose script is no input',
      'codex',
      { mcp: { docs: { run: 'node "$TRIAL_INPUTS/gone.js"' } } },
      {},
      'needs gone.js',
    ],
  ])('names %s', async (_case, agent, settings, base, words) => {
    expect(await check(agent, settings, base)).toEqual({ code: 1, said: expect.stringContaining(words) });
  });

  test.each([
    ['a CLAUDE.md that the arm removes', 'claude', { ...RULES, 'CLAUDE.md': null }, own],
    ['a CLAUDE.md that imports the file', 'claude', RULES, { 'CLAUDE.md': 'See @AGENTS.md\n' }],
    ['one text under both names', 'claude', both, own],
    ['a file for each CLI', 'codex', { ...RULES, 'CLAUDE.md': { file: 'other.md' } }, {}],
  ])('accepts %s', async (_case, agent, files, base) => {
    expect(await check(agent, { files }, base)).toEqual({ code: 0, said: '' });
  });

  test('names a network that leaves out the model or a server', async () => {
    const settings = { baseUrl: undefined, mcp: { far: { url: 'https://docs.invalid/mcp' } } };
    const { code, said } = await check('codex', settings, {}, { network: ['registry.invalid'] });
    expect([code, said]).toEqual([
      1,
      expect.stringMatching(/leaves out api\.openai\.com.*\n.*leaves out docs\.invalid/),
    ]);
  });
});

test('validation names a skill or a server that no CLI could load, and holds both to "vary"', async () => {
  const files = { ...FILES, 'skills/bare/SKILL.md': 'Only steps.\n', 'skills/empty/notes.md': '' };
  const folders = ['bare', 'empty', 'db', 'manual'].map((folder) => ({ file: `skills/${folder}` }));
  const arms = {
    a: { agent: 'claude', skills: folders, mcp: { 'a.b': DEAD, both: { ...DEAD, url: 'https://docs.invalid' } } },
    b: { agent: 'claude' },
    c: { agent: 'command', run: 'true', skills: SKILLS },
  };
  const { code, stderr } = await fairtrial([
    'validate',
    makeStudy({ arms, vary: ['agent', 'run', 'mcp.both'] }, layout({ files })).file,
  ]);
  expect(code).toBe(2);
  for (const words of [
    'skills/bare has a SKILL.md with no usable name',
    'skills/empty is not a folder with a SKILL.md',
    'two skills named migrations',
    'takes "a.b" as the name',
    'exactly one of "run" and "url"',
    'the command agent takes no "skills"',
    'differ in skills',
    'differ in mcp.a.b',
  ]) {
    expect(stderr).toContain(words);
  }
  expect(stderr).not.toContain('differ in mcp.both');
});
