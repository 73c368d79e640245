import { readFileSync } from 'node:fs';
import { isRecord, parseJson } from '../../base/json.js';
import { invalid, messageOf, type Problem, Refusal } from '../../base/refusal.js';
import { oneLine } from '../../base/text.js';

const PROBLEMS_SHOWN = 20;

/** One object of a data file. */
export interface Row {
  fields: Record<string, unknown>;
  /** Notes a problem at this row. `Problems.refuse` throws them together. */
  complain(message: string, remedy?: string): void;
}

export class Problems {
  readonly list: Problem[] = [];

  refuse(): void {
    const more = this.list.length - PROBLEMS_SHOWN;
    const rest = more > 0 ? [{ message: `There are ${more} more problems.` }] : [];
    if (this.list.length > 0) throw new Refusal('invalid', [...this.list.slice(0, PROBLEMS_SHOWN), ...rest]);
  }
}

function readText(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw invalid(`${file} cannot be read: ${messageOf(error)}.`, 'Check the path.');
  }
  if (bytes.toString('latin1', 0, 4) === 'PAR1') {
    const remedy = 'Convert it first: pandas.read_parquet(FILE).to_json("rows.jsonl", orient="records", lines=True)';
    throw invalid(`${file} is Parquet, not JSON.`, remedy);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw invalid(`${file} is not UTF-8 text.`, 'Unpack it if it is compressed, and save it as UTF-8.');
  }
}

function whyNotJson(text: string): string {
  try {
    JSON.parse(text);
    return 'it is another kind of value';
  } catch (error) {
    return oneLine(messageOf(error), 160);
  }
}

/** The values of a whole JSON file: a list, a map by instance id, or one object. */
function entriesOf(whole: unknown): [label: string, value: unknown][] {
  if (Array.isArray(whole)) return whole.map((value, index) => [`Entry ${index + 1}: `, value]);
  if (!isRecord(whole) || !Object.values(whole).every(isRecord)) return [['', whole]];
  return Object.entries(whole).map(([id, value]) => [`${id}: `, { instance_id: id, ...(value as object) }]);
}

/** Reads JSON or JSON Lines, whatever the file is called. */
export function readRows(file: string, problems: Problems): Row[] {
  const text = readText(file);
  const rows: Row[] = [];
  const take = (value: unknown, label: string, line: number | undefined, why: () => string) => {
    const complain: Row['complain'] = (message, remedy) =>
      void problems.list.push({ file, line, message: label + message, remedy });
    if (isRecord(value)) rows.push({ fields: value, complain });
    else complain(`This is not a JSON object: ${why()}.`, 'Write one object a line, or one JSON list of objects.');
  };

  const whole = parseJson(text);
  if (whole !== undefined) {
    for (const [label, value] of entriesOf(whole)) take(value, label, undefined, () => 'it is another kind of value');
  } else if (/^\s*(\[|\{\s*[\r\n])/.test(text)) {
    throw invalid(`${file} is not valid JSON: ${whyNotJson(text)}.`, 'If it was cut short, get it again.');
  } else {
    for (const [index, line] of text.split(/\r\n|[\r\n]/).entries()) {
      if (line.trim() !== '') take(parseJson(line), '', index + 1, () => whyNotJson(line));
    }
  }
  problems.refuse();
  if (rows.length === 0) throw invalid(`${file} is empty.`, 'Check that it is the right file.');
  return rows;
}

/** A JSON string often loses the line feed without which git calls a patch corrupt. */
export const asPatchFile = (patch: string): string => (patch === '' || patch.endsWith('\n') ? patch : `${patch}\n`);
