import { isRecord, parseJson } from '../base/json.js';

const OPENINGS_TRIED = 200;

/** The list under `key` in the last JSON object of a reply that has one. Prose and code fences may surround it. */
export function listInReply(reply: string, key: string): unknown[] {
  const starts = [...reply.matchAll(/\{\s*"/g)].map(({ index }) => index);
  for (const start of [...starts.slice(-OPENINGS_TRIED).reverse(), ...starts.slice(0, OPENINGS_TRIED)]) {
    const value = parseJson(reply.slice(start, endOfObject(reply, start)));
    if (isRecord(value) && Array.isArray(value[key])) return value[key];
  }
  throw new Error(`it holds no JSON object with a list named "${key}".`);
}

function endOfObject(text: string, start: number): number {
  const token = /"(?:\\.|[^"\\])*"|[{}]/g;
  token.lastIndex = start;
  let depth = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    depth += Number(found[0] === '{') - Number(found[0] === '}');
    if (depth === 0) return token.lastIndex;
  }
  return start;
}
