import picomatch from 'picomatch';
import { parseJson } from '../../base/json.js';
import { invalid } from '../../base/refusal.js';
import { listOf } from '../../base/text.js';
import { parsePatch } from '../../git/patch.js';
import { fitsFormat, isFullCommitId, NAME } from '../../spec/formats.js';
import { suggest } from '../../spec/suggest.js';
import { asPatchFile, Problems, type Row, readRows } from './rows.js';

export interface Instance {
  id: string;
  repo: string;
  base: string;
  prompt: string;
  patch: string;
  testPatch: string;
  /** FAIL_TO_PASS, then PASS_TO_PASS. */
  expected: string[];
  failToPass: string[];
  tags: Record<string, string>;
}

const TEXTS = ['instance_id', 'repo', 'base_commit', 'problem_statement', 'patch', 'test_patch'] as const;
const isFilled = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';

/** The data sets hold these lists as arrays, or as strings of JSON. */
function testList({ fields, complain }: Row, key: string): string[] {
  const value = fields[key];
  const list = typeof value === 'string' ? parseJson(value) : value;
  if (Array.isArray(list) && list.every((entry) => typeof entry === 'string')) return list.filter(isFilled);
  complain(`"${key}" is not a list of test names.`, 'Give a JSON list, or a string that holds one.');
  return [];
}

function instanceOf(row: Row): Instance | null {
  const { fields, complain } = row;
  const lacking = TEXTS.filter((key) => !isFilled(fields[key])).map((key) => `"${key}"`);
  if (lacking.length > 0) {
    const remedy =
      'model_patch' in fields
        ? 'This looks like a prediction. Give that file to --predictions.'
        : `Each instance needs ${listOf([...TEXTS, 'FAIL_TO_PASS', 'PASS_TO_PASS'], 8)}.`;
    complain(`The instance has no text in ${listOf(lacking)}.`, remedy);
    return null;
  }
  const text = fields as Record<(typeof TEXTS)[number], string>;
  const [id, repo, base] = [text.instance_id, text.repo.trim(), text.base_commit.trim().toLowerCase()];
  if (!fitsFormat(NAME, id)) complain(`The id ${JSON.stringify(id)} cannot name a cell.`, NAME.remedy);
  if (!/^\w[\w.-]*\/[\w.-]+$/.test(repo))
    complain(`The "repo" of ${id} is not OWNER/NAME.`, 'Write it like sympy/sympy.');
  if (!isFullCommitId(base))
    complain(`The "base_commit" of ${id} is not a full commit id.`, 'A name or a short id pins nothing.');
  for (const key of ['patch', 'test_patch'] as const) {
    if (parsePatch(Buffer.from(text[key])).length === 0)
      complain(`The "${key}" of ${id} changes no file.`, 'Give a unified diff, as "git diff" writes it.');
  }
  const tags = ['repo', 'version', 'difficulty'].flatMap((tag) =>
    isFilled(fields[tag]) || typeof fields[tag] === 'number' ? [[tag, String(fields[tag])]] : [],
  );
  const failToPass = testList(row, 'FAIL_TO_PASS');
  const expected = [...failToPass, ...testList(row, 'PASS_TO_PASS')];
  const patches = { patch: asPatchFile(text.patch), testPatch: asPatchFile(text.test_patch) };
  const prompt = text.problem_statement;
  return { id, repo, base, prompt, ...patches, expected, failToPass, tags: Object.fromEntries(tags) };
}

function select(rows: Row[], wanted: string[], file: string): Row[] {
  if (wanted.length === 0) return rows;
  const ids = rows.map(({ fields }) => String(fields.instance_id));
  const matchers = wanted.map((glob) => {
    const matches = glob === '' ? () => false : picomatch(glob, { nonegate: true });
    if (ids.some((id) => matches(id))) return matches;
    throw invalid(`No instance in ${file} matches "${glob}".`, suggest(glob, ids, 'instances'));
  });
  return rows.filter((_row, index) => matchers.some((matches) => matches(ids[index] ?? '')));
}

/** The wanted instances, in the file's order. Only those need to be sound. `known` has every id of the file. */
export function readInstances(file: string, wanted: string[]): { instances: Instance[]; known: Set<unknown> } {
  const problems = new Problems();
  const rows = readRows(file, problems);
  const seen = new Set<string>();
  const instances = select(rows, wanted, file).flatMap((row) => {
    const before = problems.list.length;
    const instance = instanceOf(row);
    if (!instance || problems.list.length > before) return [];
    const { id, expected } = instance;
    if (seen.has(id.toLowerCase())) row.complain(`The instance ${id} is there twice.`, 'Remove one of them.');
    if (expected.length === 0) row.complain(`${id} lists no test that must pass.`, 'Leave it out, with --instance.');
    seen.add(id.toLowerCase());
    return [instance];
  });
  problems.refuse();
  return { instances, known: new Set(rows.map(({ fields }) => fields.instance_id)) };
}
