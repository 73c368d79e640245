import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toCsv } from '../../engine/base/csv.js';
import { loadSpec } from '../../engine/spec/load.js';
import { readChecklist } from '../../engine/spec/sheets/checklist.js';
import { readAnyTable } from '../../engine/spec/sheets/grids.js';
import { parseTime, readJournal } from '../../engine/spec/sheets/journal.js';
import { catalog, writeStudy } from './support.js';

function read(file, content) {
  const problems = [];
  const items = readChecklist(file, Buffer.from(content), ['one'], (line, message) => problems.push([line, message]));
  return { items, problems };
}

const ITEMS = [
  { id: '1.10', level: 'MUST', text: 'Invites expire, after a café break' },
  { id: '007', level: 'COULD', text: 'Seats are listed' },
];
const CSV = 'id,level,text\n1.10,MUST,"Invites expire, after a café break"\n007,COULD,Seats are listed\n';

test.each([
  ['plain CSV', 'a.csv', CSV],
  ['a BOM and CRLF', 'a.csv', `\ufeff${CSV.replaceAll('\n', '\r\n')}`],
  ['UTF-16 with tabs', 'a.txt', Buffer.from(`\ufeff${CSV.replace(/,(?! )/g, '\t')}`, 'utf16le')],
  ['Windows-1252', 'a.csv', Buffer.from(CSV, 'latin1')],
  [
    'semicolons, a title, blank rows and any case',
    'a.CSV',
    'Our list, v2;;\n\n Text ;ID;Level\nInvites expire, after a café break;1.10;must\n;;\nSeats are listed; 007 ;Could;\n',
  ],
  [
    'a YAML list',
    'a.yaml',
    `- { id: 1.10, level: must, text: "${ITEMS[0].text}" }\n- ID: 007\n  Level: could\n  text: Seats are listed`,
  ],
  [
    'a YAML map',
    'a.yml',
    `1.10: { level: MUST, text: "${ITEMS[0].text}" }\n007: { level: COULD, text: Seats are listed }`,
  ],
  [
    'Markdown tables',
    'a.md',
    `# List\n\n| # | Level | Text |\n|--|:-:|--|\n| 1.10 | **MUST** | ${ITEMS[0].text} |\n\n## More\n\n# | Level | Text\n--|--|--\n007 | could | Seats are listed`,
  ],
  [
    'a Markdown list',
    'a.md',
    '# List\n\n- [ ] 1.10 **MUST**: Invites expire,\n  after a café break\n\n007. [could] Seats are listed',
  ],
])('a checklist is read from %s', (_, file, content) => {
  expect(read(file, content)).toEqual({ items: ITEMS, problems: [] });
});

test.each([
  ['a.csv', 'id,level,text\n1,MUST,"two\nlines"\n2,MAY,b', 4, '"MAY" is not a known level.'],
  ['a.csv', 'id,level,text\n\n1,MUST,a, and b', 3, 'This row has 4 values, but the header has 3.'],
  ['a.csv', 'id,level,text\nA1,MUST,a\na1,MUST,b', 3, 'Duplicate item "a1": it is already on line 2.'],
  ['a.csv', 'id,level,text,cell\n1,MUST,a,two', 2, 'There is no cell "two".'],
  ['a.csv', 'id,text\n1,a', 1, 'There is no header with the columns id, level and text.'],
  ['a.md', '- 1. MUST a\n- 2. expire invites', 2, 'This row has no level.'],
  ['a.yaml', '- { id: 1, level: MUST, text: a }\n- { id: 2, level: MUST }', 2, 'The item "2" has no text.'],
])('a row that cannot be read is refused with its line, never dropped: %s %j', (file, content, line, message) => {
  expect(read(file, content).problems).toEqual([[line, message]]);
});

test('whatever text a written sheet holds is read back, and no cell starts a formula', () => {
  const text = fc.stringMatching(/^[=+@a-z-][ -~\né]{0,30}[a-z]$/);
  fc.assert(
    fc.property(fc.array(text, { minLength: 1, maxLength: 5 }), (texts) => {
      const csv = toCsv([['id', 'level', 'text'], ...texts.map((each, index) => [`${index}`, 'MUST', each])]);
      expect(read('a.csv', csv).items.map((item) => item.text)).toEqual(texts.map((each) => each.replace(/\s+/g, ' ')));
      expect(readAnyTable(Buffer.from(csv)).rows.filter(([, , cell]) => /^[=+@-]/.test(cell))).toEqual([]);
    }),
    { seed: 6 },
  );
});

test.each([
  ['2026-08-27 10:38', '2026-08-27T10:38:00.000Z'],
  ['2026/8/27 9:05:07', '2026-08-27T09:05:07.000Z'],
  ['2026-08-27 10:38:00 -0500', '2026-08-27T15:38:00.000Z'],
  ['1787827080', '2026-08-27T10:38:00.000Z'],
  ['01/02/2026 10:38', null],
  ['2026-02-31 10:00', null],
  ['2026-08-27', null],
])('the time %s is %s', (text, time) => {
  expect(parseTime(text)).toBe(time);
});

test.each([
  ['02.08.2026 00:30,03.08.2026 13:00', '2026-08-02T00:30 2026-08-03T13:00'],
  ['2/8/2026 0:30,14/8/2026 13:00', '2026-08-02T00:30 2026-08-14T13:00'],
  ['8/2/2026 12:30 AM,8/14/2026 1:00:00 PM', '2026-08-02T00:30 2026-08-14T13:00'],
  ['8/2/2026 0:30,8/3/2026 13:00', 'refused'],
  ['14/8/2026 0:30,8/15/2026 13:00', 'refused'],
])('a journal that a spreadsheet saved as %s is %s', (times, expected) => {
  const [period] = readJournal('a.csv', Buffer.from(`from,to,owner\n${times},lead`), () => {});
  expect(period ? `${period.from.slice(0, 16)} ${period.to.slice(0, 16)}` : 'refused').toBe(expected);
});

test('a collected table keeps the lines that can be read, and names the rest', () => {
  expect(readAnyTable(Buffer.from('{"a":1}\nnot json\n{"b":[1,2],"a":null}\n'))).toEqual({
    columns: ['a', 'b'],
    rows: [
      ['1', ''],
      ['', '1, 2'],
    ],
    problem: 'Left out, for not being a JSON object: line 2.',
  });
});

describe('a framework is refused', () => {
  const problemsOf = async ({ criteria, arm = '', marks = 'id,mark\n', more = '' }) => {
    const file = writeStudy(
      `version: 1
name: s
repo: ../repo
inputs: { list.csv: , marks.csv: }
cells: [{ id: one, base: v1, prompt: Build it. }]
checks: { suite: { run: "true" } }
arms:
  a: { agent: recorded, commit: v2, marks: { file: marks.csv }, ${arm} }
scoring:
  total: 10
  categories:
    quality:
      A1: { points: 6, checklist: { file: list.csv } }
      A2: { ${criteria ?? 'points: 4, judged: Scope'} }
${more}`,
      { 'list.csv': CSV, 'marks.csv': marks },
    );
    const problems = await loadSpec(file, { catalog }).then(
      () => [],
      (error) => error.problems,
    );
    return problems.map(({ file, line, message }) => `${file.split('/').at(-1)}:${line} ${message}`);
  };

  test('only if something is wrong', async () => {
    expect(await problemsOf({ marks: 'ID;Mark;Note\n1.10;Met\n007;EXCLUDED;No UI' })).toEqual([]);
  });

  test.each([
    [{ criteria: 'points: 5, check: suite' }, 'study.yaml:10 The points add up to 11, but scoring.total is 10.'],
    [{ marks: 'id,mark\n1.10,met\n1.1,met' }, 'marks.csv:3 The checklist has no item "1.1".'],
    [{ marks: 'id,mark\n007,met\n\n007,unmet' }, 'marks.csv:4 Duplicate mark "007": it is already on line 2.'],
    [{ marks: 'id,mark,note\n007,excluded,' }, 'marks.csv:2 The item "007" is excluded with no reason.'],
    [{ criteria: 'points: 4, claim: [suit]' }, expect.stringMatching(/^study.yaml:14 .* the check suit,/)],
    [{ criteria: 'points: 4, metric: cost, best: 1' }, expect.stringMatching(/^study.yaml:14 .* no single scale/)],
    [{ criteria: 'points: 4, check: suite, judged: x' }, expect.stringMatching(/^study.yaml:14 .* exactly one of/)],
    [{ arm: 'awards: { A2: { points: 5, reason: x } }' }, expect.stringMatching(/^study.yaml:8 .* A2 has only 4/)],
    [{ arm: 'awards: { A1: { points: 5, reason: x } }' }, expect.stringMatching(/^study.yaml:8 .* not a "judged"/)],
    [
      { criteria: 'points: 4, metric: rounds, reference: 3', more: 'collect: { rounds: r.csv }' },
      expect.stringMatching(/^study.yaml:14 rounds is a collected table/),
    ],
  ])('with the line of %j', async (change, problem) => {
    expect(await problemsOf(change)).toEqual([problem]);
  });
});
