import { readFileSync } from 'node:fs';
import { isRecord, parseJson } from '../../base/json.js';
import { invalid, messageOf, type Problem, Refusal } from '../../base/refusal.js';

/** One task, from all the lines that bear its id. */
export interface Task {
  id: string | null;
  head?: string;
  base?: string;
  text?: string;
  state?: string;
  difficulty?: string;
  tags: Record<string, string>;
  /** `file:line` of its last line. */
  place: string;
}

/** The names that each field goes by. The first that a line has counts. */
const FIELDS = {
  id: ['id', 'task'],
  head: ['head', 'oracle', 'commit', 'sha'],
  base: ['base'],
  text: ['prompt', 'description', 'desc', 'title'],
  state: ['state', 'status'],
  difficulty: ['difficulty', 'tier'],
};

function readLines(file: string): string[] {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).split(/\r\n|[\r\n]/);
  } catch (error) {
    if (error instanceof TypeError) throw invalid(`The journal ${file} is not UTF-8 text.`, 'Save it as UTF-8.');
    throw invalid(`The journal ${file} cannot be read: ${messageOf(error)}.`, 'Check the path.');
  }
}

function fieldsOf(entry: Record<string, unknown>, complain: (message: string, remedy: string) => void) {
  const fields: Partial<Record<keyof typeof FIELDS, string>> = {};
  for (const [field, names] of Object.entries(FIELDS) as [keyof typeof FIELDS, string[]][]) {
    const name = names.find((known) => (entry[known] ?? '') !== '');
    if (name === undefined) continue;
    const value = entry[name];
    // A sha that was written as a number may have lost its leading zeros.
    const isText = typeof value === 'string' || (typeof value === 'number' && field !== 'head' && field !== 'base');
    if (isText) fields[field] = String(value).trim();
    else complain(`"${name}" must be text.`, 'Put its value in quotes.');
  }
  return fields;
}

/** Reads journals of tasks. Lines with one id add up, later over earlier, so a plan and a log of events can be joined. */
export function readJournals(files: string[]): Task[] {
  const problems: Problem[] = [];
  const tasks = new Map<string, Task>();
  for (const file of files) {
    for (const [index, text] of readLines(file).entries()) {
      if (text.trim() === '') continue;
      const place = `${file}:${index + 1}`;
      const complain = (message: string, remedy: string) => problems.push({ file, line: index + 1, message, remedy });
      const entry = parseJson(text);
      if (!isRecord(entry)) {
        complain('This line is not a JSON object.', 'Write one task a line: {"id": "a", "head": "91c2e0d1"}');
        continue;
      }
      const { id = null, ...fields } = fieldsOf(entry, complain);
      if (id === null && fields.head === undefined) continue;
      const tags = Object.entries(isRecord(entry.tags) ? entry.tags : {}).map(([tag, value]) => [tag, String(value)]);
      const earlier = tasks.get(id ?? place);
      tasks.set(id ?? place, {
        ...earlier,
        ...fields,
        id,
        place,
        tags: { ...earlier?.tags, ...Object.fromEntries(tags) },
      });
    }
  }
  if (problems.length > 0) throw new Refusal('invalid', problems.slice(0, 20));
  if (![...tasks.values()].some(({ head }) => head)) {
    throw invalid(`No line of ${files.join(' or ')} names a commit.`, 'Give each finished task its sha in "head".');
  }
  return [...tasks.values()];
}
