import { parseJson } from '../../base/json.js';
import type { Seat } from '../../spec/types.js';
import type { Ask } from '../cli/description.js';
import { amount, option, record, text } from '../cli/fields.js';

export const pinsOf = (seat: Seat): string[] => [
  ...option('--model', seat.model),
  ...option('--effort', seat.effort),
  ...option('--autocompact', seat.contextWindow),
];

/** claude answers these itself, with no request to a model. */
const QUESTIONS = [{ subtype: 'get_settings' }, { subtype: 'get_context_usage', detail: 'summary' }]
  .map((request) => `${JSON.stringify({ type: 'control_request', request_id: request.subtype, request })}\n`)
  .join('');
const ASKING = ['--print', '--safe-mode', '--verbose', '--input-format=stream-json', '--output-format=stream-json'];

/** claude lowers an effort or a window that the model lacks, without a word. */
export async function unapplied(seat: Seat, ask: Ask): Promise<string | null> {
  if (seat.effort === undefined && seat.contextWindow === undefined) return null;
  const lines = (await ask([...ASKING, ...pinsOf(seat)], QUESTIONS)).split('\n');
  const answers = lines.map((line) => record(record(record(parseJson(line)).response).response));
  const { applied, rawMaxTokens } = Object.assign({}, ...answers);
  const { effort, model = 'this model' } = record(applied);
  if (seat.effort !== undefined && effort !== undefined && effort !== seat.effort) {
    const used = text(effort) ? `the effort ${effort}` : 'no effort';
    return `claude gives ${model} ${used}, and the study pins ${seat.effort}.`;
  }
  const window = amount(rawMaxTokens);
  if (seat.contextWindow === undefined || window === null || window === seat.contextWindow) return null;
  return `claude gives ${model} a contextWindow of ${window}, and the study pins ${seat.contextWindow}.`;
}
