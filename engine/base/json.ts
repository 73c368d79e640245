export type Json = null | boolean | number | string | Json[] | { [key: string]: Json | undefined };

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** JSON with sorted keys, so that equal values give equal text. */
export const canonical = (value: unknown): string =>
  JSON.stringify(value, (_key, inner) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );

/** The parsed value, or undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** An object's indented JSON and a newline, in pieces, so that the long list at `key` is never one string. */
export function* jsonInPieces<K extends string>(value: Record<K, unknown[]>, key: K): Generator<string> {
  const opening = `\n  ${JSON.stringify(key)}: [`;
  const [before, after] = JSON.stringify({ ...value, [key]: [] }, null, 2).split(opening);
  yield `${before}${opening}`;
  for (const [index, item] of value[key].entries()) {
    yield `${index > 0 ? ',' : ''}\n${JSON.stringify(item, null, 2)}`.replaceAll('\n', '\n    ');
  }
  yield `${value[key].length > 0 ? '\n  ' : ''}${after}\n`;
}

export const mapValues = <A, B>(map: Record<string, A> | undefined, change: (value: A, key: string) => B) =>
  Object.fromEntries(Object.entries(map ?? {}).map(([key, value]) => [key, change(value, key)]));

/** The value under these keys of parsed data, or undefined if one is missing. */
export const valueAt = (data: unknown, ...keys: string[]): unknown =>
  keys.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), data);

/** The map under these keys, or an empty one. */
export function mapAt(data: unknown, ...keys: string[]): Record<string, unknown> {
  const value = valueAt(data, ...keys);
  return isRecord(value) ? value : {};
}

/** The texts in the list under these keys. */
export const textsAt = (data: unknown, ...keys: string[]): string[] =>
  [valueAt(data, ...keys)].flat().filter((item) => typeof item === 'string');

/** Where the JSON object that opens at `start` ends, or the end of the text if it never does. */
export function endOfObject(text: string, start: number): number {
  let [depth, quoted] = [0, false];
  for (let at = start; at < text.length; at++) {
    const sign = text[at];
    if (sign === '"') quoted = !quoted;
    else if (quoted && sign === '\\') at += 1;
    else if (!quoted && sign === '{') depth += 1;
    else if (!quoted && sign === '}' && --depth === 0) return at + 1;
  }
  return text.length;
}
