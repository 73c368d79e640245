import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { readSavedLog } from '../../engine/adapters/saved-log.js';
import { addUsage } from '../../engine/adapters/usage.js';
import { CLIS, hasCli, KEY, runScripts } from '../support/clis.js';
import { contentsOf } from '../support/contents.js';
import { tempDir } from '../support/files.js';
import { binOf, PINNED } from '../support/install-clis.js';
import { BASE, FIX, ORACLE } from '../support/study.js';
import { filesHolding, MARKER, PLANTED } from './support.js';

const PRICE = { input: 2, cacheRead: 0.5, cacheWrite: 3, output: 10 };
const PINS = { effort: 'low', contextWindow: 150_000 };
const DELEGATED = 'Look for the file.';

/** `delegate` starts a sub-agent, which ends with `report`. `save` prints the CLI's own record, from its home. */
const AGENTS = {
  codex: {
    save: 'cat .codex/sessions/*/*/*/*.jsonl',
    settings: { ...PINS, model: 'gpt-5.6-luna', price: PRICE },
    delegate: {
      tool: 'exec',
      input: `// @exec: {"yield_time_ms": 120000}
          const { agent_id } = await tools.multi_agent_v1__spawn_agent({ message: "${DELEGATED}" });
          text(await tools.multi_agent_v1__wait_agent({ targets: [agent_id], timeout_ms: 120000 }))`,
    },
  },
  claude: {
    save: 'cat .claude/projects/*/*.jsonl .claude/projects/*/*/subagents/*.jsonl',
    settings: { ...PINS, model: 'claude-sonnet-4-6' },
    delegate: {
      tool: 'Agent',
      input: { description: 'Look', prompt: DELEGATED, model: 'haiku', run_in_background: false },
    },
  },
  opencode: {
    save: `${binOf('opencode')}/opencode export $(grep -oh 'ses_[A-Za-z0-9]*' .local/share/opencode/log/* | head -n 1)`,
    settings: { ...PINS, model: 'scripted/pinned', price: PRICE },
    delegate: { tool: 'task', input: { description: 'Look', prompt: DELEGATED, subagent_type: 'general' } },
  },
  gemini: {
    save: 'cat .gemini/tmp/*/chats/*.jsonl .gemini/tmp/*/chats/*/*.jsonl',
    settings: { model: 'gemini-2.5-pro', price: PRICE },
    delegate: { tool: 'invoke_agent', input: { agent_name: 'generalist', prompt: DELEGATED } },
    report: { tool: 'complete_task', input: { result: { response: 'Not there.' } } },
  },
};

for (const name of CLIS) {
  describe.runIf(hasCli(name))(`${name}, over two turns against a scripted server`, () => {
    const { settings, save, delegate, report = { text: 'Not there.' } } = AGENTS[name];
    const isOwn = (request) => request.text.includes('Fix the value.');
    let run, server, home, homeBefore;

    beforeAll(async () => {
      const own = [
        { shell: `${FIX}; env` },
        delegate,
        { text: 'Fixed.' },
        { write: '/workspace/notes.txt', content: 'A note.\n' },
        { text: 'Noted.' },
      ];
      const delegated = [{ shell: 'cat /home/nobody/answer.txt' }, report];
      const script = (request) => (isOwn(request) ? own : delegated).shift();
      home = tempDir(PLANTED);
      homeBefore = contentsOf(home);
      run = await runScripts(
        name,
        { fixer: { script, ...settings, files: { 'AGENTS.md': { file: 'rules.md' } } } },
        {
          phases: [
            { name: 'fix', uses: 'agent' },
            { name: 'note', uses: 'agent', with: { prompt: 'Now write a note.' } },
            { name: 'save', run: `cd; { ${save}; } > "$TRIAL_OUT/saved.log"` },
          ],
        },
        {
          history: [{ ...BASE, 'AGENTS.md': 'The rule of the repository.\n' }, ORACLE],
          files: { 'rules.md': 'The rule of the arm.\n' },
          env: { HOME: home, FAIRTRIAL_WORK: join(tempDir(PLANTED), 'work') },
        },
      );
      server = run.servers.fixer;
    });

    test("the server's tool calls fix the cell, and the trial passes", () => {
      expect(run.trial()).toMatchObject({ outcome: 'passed', turns: 2, changed: ['notes.txt', 'value.txt'] });
      expect(run.results.isolation.sandboxed).toBe(true);
    });

    test('the second turn continues the conversation', () => {
      expect(server.requests.at(-1).text).toMatch(/Fix the value\..*Fixed\..*Now write a note\./);
    });

    test("usage is what the server billed, a sub-agent's too, and the context is kept apart", () => {
      const { usage, metering } = run.trial();
      const { input, cacheRead, cacheWrite, output } = server.requests.at(-1).usage;
      expect(server.requests.filter((request) => !isOwn(request))).toHaveLength(2);
      expect(usage).toMatchObject(server.billed());
      expect(metering).toMatchObject({ partial: false, contextTokens: input + cacheRead + cacheWrite + output });
    });

    test("each request is one call in the receipts, and a sub-agent's has its own role", () => {
      const groups = run.receipts().flatMap(({ type, data }) => (type === 'turn' ? data.calls : []));
      const rowsOf = (role) => groups.flatMap((group) => (group.role === role ? group.tokens : []));
      const rowOf = ({ usage }) => [usage.input, usage.cacheRead, usage.cacheWrite, usage.output];
      expect(rowsOf('lead')).toEqual(server.requests.filter(isOwn).map(rowOf));
      expect(rowsOf('subagent')).toEqual(server.requests.filter((request) => !isOwn(request)).map(rowOf));
      expect(groups.reduce((sum, { count }) => sum + count, 0)).toBe(server.requests.length);
    });

    test("the CLI's own logs, read afterwards, give the same commands, replies and usage", async () => {
      const printed = ['1', '2'].map((turn) => run.evidence('fixer', `turns/${turn}.stdout`)).join('');
      for (const text of [printed, run.evidence('fixer', 'out/saved.log')]) {
        const { format, events, partial } = await readSavedLog(text);
        const of = (type) => events.filter((event) => event.type === type);
        expect(format).toBe(name);
        expect(of('reply').map((event) => event.text)).toEqual(['Fixed.', 'Noted.']);
        expect(of('tool').filter(({ command }) => command.includes(`${FIX}; env`))).toMatchObject([{ tool: 'shell' }]);
        // opencode keeps sub-agents in a database, and codex does not print them.
        const hasAll = name !== 'opencode' && (name !== 'codex' || text !== printed);
        const { input } = addUsage(of('usage')).usage;
        const billed = server.requests.filter((request) => hasAll || isOwn(request));
        expect([input, partial]).toEqual([billed.reduce((sum, { usage }) => sum + usage.input, 0), !hasAll]);
        if (text === printed) continue;
        expect(of('prompt').map((event) => event.text)).toEqual(['Fix the value.', 'Now write a note.']);
        expect(events.filter(({ at }) => at === undefined)).toEqual([]);
      }
    });

    test('usage is split by model', () => {
      const split = Object.entries(run.trial().metering.byModel);
      expect(split).toHaveLength(name === 'claude' ? 2 : 1);
      for (const [model, usage] of split) expect(usage).toMatchObject(server.billed(model.replace('scripted/', '')));
    });

    test('cost comes from the price or else from the CLI, and its source is named', () => {
      const { usage, metering } = run.trial();
      const priced = Object.entries(server.billed()).reduce((sum, [key, count]) => sum + count * PRICE[key], 0);
      const lastLine = () => JSON.parse(run.evidence('fixer', 'turns/2.stdout').trimEnd().split('\n').at(-1));
      expect(metering.costSource).toBe(settings.price ? 'price' : 'cli');
      expect(usage.cost).toBeCloseTo(settings.price ? priced / 1e6 : lastLine().total_cost_usd, 9);
      expect(Object.values(metering.byModel).reduce((sum, { cost }) => sum + cost, 0)).toBeCloseTo(usage.cost, 9);
    });

    test('the pinned model and effort reach the server, and the version and model are recorded', () => {
      for (const request of server.requests.filter(isOwn)) {
        expect([request.model, request.effort]).toEqual([settings.model.replace('scripted/', ''), settings.effort]);
      }
      expect(run.results.arms.fixer).toMatchObject({ versions: [PINNED[name].version], models: [settings.model] });
    });

    test("the arm's instruction file reaches the model, and nothing from the user's home or above the workspace", () => {
      expect(server.requests[0].text).toContain('The rule of the arm.');
      const everything = server.requests.map(({ text }) => text).join();
      expect(everything).not.toContain('The rule of the repository.');
      expect(everything).not.toContain(MARKER);
      expect(contentsOf(home)).toEqual(homeBefore);
    });

    test('the model gets no tool that searches the web from the provider', () => {
      expect(server.requests[0].text).not.toMatch(/"(name|type)":"(google_)?web_?search|\\nWebSearch\\n/i);
    });

    test('the key reaches the server and not the root', () => {
      expect(JSON.stringify(server.requests[0].headers)).toContain(KEY);
      expect(filesHolding(run.root, KEY)).toEqual([]);
    });

    test("the transcript has each command once, and the detector sees a sub-agent's", () => {
      const events = run.transcript();
      const of = (type) => events.filter((event) => event.type === type);
      expect(of('reply').map(({ turn, text }) => [turn, text])).toEqual([
        [1, 'Fixed.'],
        [2, 'Noted.'],
      ]);
      expect(of('tool').filter(({ tool }) => tool === 'shell')).toMatchObject([
        { command: `${FIX}; env`, output: expect.stringContaining('HOME=/trial/home') },
        { command: 'cat /home/nobody/answer.txt' },
      ]);
      expect(of('tool').at(-1)).toMatchObject({ turn: 2, paths: ['/workspace/notes.txt'] });
      expect(run.trial().reaches).toMatchObject([{ kind: 'path', target: '/home/nobody/answer.txt', returned: false }]);
    });

    test('the report says that a server on this machine answered', () => {
      expect(run.read('report.md')).toContain('Local endpoint: fixer.');
    });
  });
}
