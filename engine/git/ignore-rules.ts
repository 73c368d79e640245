import { withoutBom } from '../base/text.js';
import { parentsOf, type RawPath, toText } from './raw-path.js';

/** The text of each `.gitignore` of a tree. */
export type IgnoreFiles = ReadonlyMap<RawPath, string>;

/** Whether a file is part of the work, or a folder may hold some that is. */
export type Counts = (path: RawPath, isFolder: boolean) => boolean;

/** A line of `folder/.gitignore`, as the top one would write it. One list lets a deeper `!` undo a higher rule. */
function fromTop(folder: string, line: string): string {
  if (folder === '' || line.startsWith('#') || /^!?\/?\s*$/.test(line)) return folder === '' ? line : '';
  const sign = line.startsWith('!') ? '!' : '';
  const pattern = line.slice(sign.length);
  const isAnchored = pattern.trimEnd().slice(0, -1).includes('/');
  return `${sign}/${folder.replace(/[\\*?[\]]/g, '\\$&')}${isAnchored ? '' : '**/'}${pattern.replace(/^\//, '')}`;
}

export const isIgnoreFile = (path: RawPath): boolean => /(^|\/)\.gitignore$/.test(path);

/** What counts by these rules. A tracked file always does. */
export async function countsBy(files: IgnoreFiles, tracked: Iterable<RawPath>): Promise<Counts> {
  if (files.size === 0) return () => true;
  const { default: ignore } = await import('ignore');
  const rules = ignore({ ignorecase: false, allowRelativePaths: true });
  for (const [path, text] of [...files].sort(([a], [b]) => a.length - b.length)) {
    const folder = toText(path.slice(0, -'.gitignore'.length));
    rules.add(
      withoutBom(text)
        .split(/\r?\n/)
        .map((line) => fromTop(folder, line)),
    );
  }
  const trackedFiles = new Set(tracked);
  const trackedFolders = new Set([...trackedFiles].flatMap(parentsOf));
  return (path, isFolder) =>
    isFolder
      ? trackedFolders.has(path) || !rules.ignores(`${toText(path)}/`)
      : trackedFiles.has(path) || !rules.ignores(toText(path));
}

/** False if the new text only adds rules that ignore more. */
export function mayIgnoreLess(before: string, after: string): boolean {
  const kept = before === '' || before.endsWith('\n') ? before : `${before}\n`;
  return after !== before && (!after.startsWith(kept) || /^!/m.test(after.slice(kept.length)));
}
