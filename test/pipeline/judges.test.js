import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasCli, runWithClis, scriptedCli } from '../support/clis.js';
import { tempDir } from '../support/files.js';
import { framework, JUDGE_RUN, JUDGING_FILES, judge } from '../support/judges.js';
import { hasSandbox } from '../support/programs.js';
import { FIX, fairtrial, makeStudy, resultsOfCommand, run, scripted } from '../support/study.js';

const files = JUDGING_FILES;
const usage = `echo '{"type":"usage","input":10,"output":5,"cost":0.25}' >> "$TRIAL_EVENTS"`;
const judgeTurns = (done) => done.receipts().filter(({ type, data }) => type === 'turn' && data.role === 'judge');

const SIGNS_ITS_WORK = `${FIX}
echo "// $TRIAL_ARM wrote this, as $TRIAL_MODEL" > "by_$TRIAL_ARM.js"
echo "Made with Claude Code" > credit.txt; echo "Notes of the lead" > NOTES.md; mkdir .claude; echo "Memory of the lead" > .claude/memory
echo '{"round":"Rounds of the lead"}' > rounds.ndjson
git add -A; git -c "user.name=Author of $TRIAL_ARM" -c user.email=a@example.invalid commit -qm "Subject of the lead"
echo "Reply of the lead"`;

test.runIf(hasSandbox())('a judge that dumps all it can see finds nothing that tells the arms apart', async () => {
  const dump = `tee /tmp/prompt | ${JUDGE_RUN} >/tmp/reply
    { cat /tmp/prompt /proc/[0-9]*/cmdline /proc/self/mountinfo; env; git log; find /workspace /trial; find /workspace /trial -type f -exec cat {} +; } >&2
    cat /tmp/reply`;
  const done = await run(
    {
      arms: {
        quokka: scripted(SIGNS_ITS_WORK, { model: 'gpt-9-Zephyr' }),
        numbat: scripted(SIGNS_ITS_WORK, { model: 'mistral-boreas' }),
      },
      scoring: framework({ scorer: scripted(dump) }, { hide: ['NOTES.md'] }),
      collect: { rounds: 'rounds.ndjson' },
    },
    { files, exposed: { 'quokka.txt': 'For quokka.' } },
  );
  for (const arm of ['quokka', 'numbat']) {
    const seen = done.evidence(arm, 'judges/scorer.1/turns/1.stderr');
    expect(seen).toContain('/workspace/by_withheld.js');
    expect(seen).toContain('// withheld wrote this, as withheld');
    expect(seen).not.toMatch(/quokka|numbat|zephyr|boreas|with Claude|of the lead|Author of/i);
    expect(done.evidence(arm, 'full.diff')).toContain(`// ${arm} wrote this`);
    expect(done.trial(arm)).toMatchObject({ outcome: 'passed', score: { total: 9 } });
  }
});

test("the adjudicator's re-rulings and agreement are published, and judges' cost is not the arm's", async () => {
  const done = await run(
    {
      arms: { fixer: scripted(`${FIX}; ${usage}`), idle: scripted('true') },
      scoring: framework({
        scorer: scripted(`${usage}; ${JUDGE_RUN}`),
        adjudicator: judge({ env: { OTHERS: 'unmet' } }),
        slice: 2,
      }),
    },
    { files },
  );
  expect(done.outcomes).toEqual({ fixer: 'passed', idle: 'failed:no-work' });
  expect([done.trial('fixer').score.total, done.trial('idle').score.total]).toEqual([6, 0]);
  expect(done.trial('fixer').checklists[0]).toMatchObject({
    agreement: { agreed: 1, of: 3 },
    reRulings: [2, 3].map((id) => ({ id: `${id}`, before: 'partial', after: 'unmet', by: 'adjudicator' })),
  });
  expect(done.trial('fixer')).toMatchObject({ usage: { cost: 0.25 }, oversight: { usage: { cost: 0.5 } }, turns: 1 });
  expect(judgeTurns(done)).toHaveLength(8);
  expect((await fairtrial(['run', done.file, '--check'])).stdout).toContain('up to 8 questions');
  expect(done.stderr).toContain('adjudicator value fixer #1: 2 marks');
  expect(done.read('report.md')).toMatch(/the scripted adjudicator \(3\) \| 1 of 3/);
  expect((await fairtrial(['audit', done.root])).code).toBe(0);
});

test('a bad reply is asked for again, and then its items are unfilled, not zero', async () => {
  const wayward = `case "$(cat value.txt)$TRIAL_TURN" in fixed2) ${JUDGE_RUN};; *) echo '{"marks": [{"id": "1", "mark": "met"}]}';; esac`;
  const arms = { fixer: scripted(FIX), other: scripted('echo other > value.txt') };
  const done = await run({ arms, checks: {}, scoring: framework({ scorer: scripted(wayward) }) }, { files });
  expect([done.code, done.outcomes]).toEqual([0, { fixer: 'scored', other: 'scored' }]);
  expect(done.trial('fixer').score.total).toBe(9);
  expect(done.trial('other').score).toMatchObject({
    total: null,
    range: [0, 12],
    criteria: { A1: { state: 'unfilled' } },
  });
  expect(done.trial('other').score.criteria.A1.note).toContain('no mark with evidence for 1, 2 and 3');
  expect(judgeTurns(await resultsOfCommand(['resume', done.root], done.root))).toHaveLength(4);
});

test("a judge's fault pauses the run and changes no outcome, and resume asks only what is missing", async () => {
  const limited = `prompt=$(cat); if [ "$CREDIT" = none ] && ! echo "$prompt" | grep -q '"id":"1"'
    then echo '{"type":"fault","reason":"rate-limit"}' >> "$TRIAL_EVENTS"; else printf '%s\\n' "$prompt" | ${JUDGE_RUN}; fi`;
  const spec = { isolation: { secrets: ['CREDIT'] }, scoring: framework({ scorer: scripted(limited), slice: 2 }) };
  const paused = await run(spec, { files, env: { CREDIT: 'none' } });
  expect([paused.code, paused.results.run.stopped]).toEqual([3, 'paused']);
  expect(paused.trial()).toMatchObject({ outcome: 'passed', score: { total: null, range: [8, 10] } });
  const before = judgeTurns(paused).length;
  const resumed = await resultsOfCommand(['resume', paused.root], paused.root, { env: { CREDIT: 'plenty' } });
  expect([resumed.code, resumed.trial().score.total, resumed.trial().attempts.length]).toEqual([0, 9, 1]);
  expect(judgeTurns(resumed)).toHaveLength(before + 1);
});

test.runIf(hasCli('codex') && hasCli('claude'))('real CLIs work as judges, against a scripted server', async () => {
  const reply = (mark) => ({
    text: JSON.stringify({ marks: [1, 2, 3].map((id) => ({ id, mark, evidence: 'Read.' })) }),
  });
  const scorer = await scriptedCli('codex', [{ shell: 'rev value.txt' }, reply('met')]);
  const adjudicator = await scriptedCli('claude', [reply('partial')]);
  const scoring = framework({ scorer: scorer.seat, adjudicator: adjudicator.seat });
  const done = await runWithClis({ arms: { quokka: scripted(FIX) }, scoring }, { files });
  expect(done.trial().score.total).toBe(6);
  expect(scorer.server.requests.at(-1).text).toContain('dexif');
  for (const { text } of [...scorer.server.requests, ...adjudicator.server.requests])
    expect(text).not.toContain('quokka');
  expect(done.trial().oversight.usage.output).toBe(scorer.server.billed().output + adjudicator.server.billed().output);
  expect(done.results.caveats.join(' ')).toMatch(/model-labelled.*baseUrl/);
});

test('the scorer drafts a checklist from the plan alone, before the study can be pinned', async () => {
  const drafter = `printf '{"items": [{"level": "must", "text": "%s, among %s files"}]}' "$(tail -1)" "$(ls -A | wc -l | tr -d ' ')"`;
  const { file, folder } = makeStudy({ scoring: framework({ scorer: scripted(drafter) }) });
  const draft = ['marks', 'draft', file, '--out', join(folder, 'checklist.csv')];
  expect((await fairtrial(draft)).code).toBe(0);
  expect(readFileSync(join(folder, 'checklist.csv'), 'utf8')).toMatch(
    /Model-labelled.*\r\n.*\r\n1,MUST,"Fix the value., among 0 files"/,
  );
  expect((await fairtrial(['pin', file])).code).toBe(0);
  expect((await fairtrial(draft)).stderr).toContain('already exists');
});

describe('people as judges', () => {
  test('mark blinded trees in a spreadsheet, and overrule a judge on the record', async () => {
    const arms = { quokka: scripted(`${FIX}; echo quokka > signed`), numbat: scripted('echo other > value.txt') };
    const numbered = { ...files, 'checklist.csv': files['checklist.csv'].replace('\n2,', '\n1.0,') };
    const done = await run({ arms, scoring: framework({ scorer: judge() }) }, { files: numbered });
    const out = join(tempDir(), 'out');
    const { json } = await fairtrial(['marks', 'export', done.root, '--out', out, '--json']);
    const everything = readdirSync(out, { recursive: true, withFileTypes: true })
      .map((entry) => join(entry.parentPath ?? entry.path, entry.name))
      .map((path) => (/\.(csv|txt)$|signed$/.test(path) ? path + readFileSync(path, 'utf8') : path));
    expect(everything.join()).not.toMatch(/quokka|numbat|\.git/);

    const sheet = join(
      json.trees.find((tree) => existsSync(join(tree, 'tree/signed'))),
      'marks.csv',
    );
    // A spreadsheet saves the id 1.0 as 1, which is another item's.
    const blank = readFileSync(sheet, 'utf8').replace('\n1.0,', '\n1,');
    expect(blank).toContain(",'=It is documented,");
    const importing = (text) => {
      writeFileSync(sheet, text);
      return fairtrial(['marks', 'import', done.root, out, '--author', 'marker']);
    };
    const refused = await importing(blank.replace('documented,', 'documented,met').replace('fast,', 'fast,fine'));
    expect([refused.code, refused.stderr]).toEqual([
      2,
      expect.stringMatching(/marks.csv:4 +"fine" is not a known mark/),
    ]);
    expect((await importing(blank.replace('documented,', 'documented,Met').replaceAll(',', ';'))).code).toBe(0);

    const after = await resultsOfCommand(['status', done.root], done.root);
    expect([after.trial('quokka').score.total, after.trial('numbat').score.total]).toEqual([11, 3]);
    expect(after.trial('quokka').checklists[0].reRulings).toMatchObject([{ id: '1.0', after: 'met', by: 'person' }]);
    expect(done.read('report.md')).toMatch(/marker changed 1 checklist mark.*a person: marker \(1\)/s);
    expect((await fairtrial(['audit', done.root])).code).toBe(0);
  });
});
