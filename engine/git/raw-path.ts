/**
 * A path inside a tree, one character for each byte. File names need not be UTF-8, and in this form they survive
 * maps and JSON, and sort as git sorts them.
 */
export type RawPath = string;

const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

export const toRaw = (text: string): RawPath => (isAscii(text) ? text : Buffer.from(text).toString('latin1'));

/** For people and for globs. Bytes that are not UTF-8 become U+FFFD. */
export const toText = (path: RawPath): string => (isAscii(path) ? path : Buffer.from(path, 'latin1').toString());

/** What `node:fs` takes for a path under `dir`. */
export const onDisk = (dir: string, path: RawPath): string | Buffer =>
  isAscii(path) ? `${dir}/${path}` : Buffer.from(`${toRaw(dir)}/${path}`, 'latin1');

export const childOf = (folder: RawPath, name: RawPath): RawPath => (folder === '' ? name : `${folder}/${name}`);

/** `a/b/c` gives `a` and `a/b`. */
export function parentsOf(path: RawPath): RawPath[] {
  const parents: RawPath[] = [];
  for (let at = path.indexOf('/'); at > 0; at = path.indexOf('/', at + 1)) parents.push(path.slice(0, at));
  return parents;
}
