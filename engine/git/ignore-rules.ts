import { readFileSync } from 'node:fs';
import { withoutBom } from '../base/text.js';
import { type Listing, MODE } from './listing.js';
import { onDisk, parentsOf, type RawPath, toText } from './raw-path.js';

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

/** Reads the rules from a fresh checkout of base, so that nobody's later edit of them changes what is captured. */
export async function readIgnoreRules(checkout: string, base: Listing): Promise<Counts> {
  const files = [...base.keys()]
    .filter((path) => /(^|\/)\.gitignore$/.test(path) && base.get(path)?.mode !== MODE.link)
    .sort((a, b) => a.length - b.length);
  if (files.length === 0) return () => true;
  const { default: ignore } = await import('ignore');
  const rules = ignore({ ignorecase: false, allowRelativePaths: true });
  for (const file of files) {
    const lines = withoutBom(readFileSync(onDisk(checkout, file), 'utf8')).split(/\r?\n/);
    rules.add(lines.map((line) => fromTop(toText(file.slice(0, -'.gitignore'.length)), line)));
  }
  const trackedFolders = new Set([...base.keys()].flatMap(parentsOf));
  return (path, isFolder) =>
    isFolder
      ? trackedFolders.has(path) || !rules.ignores(`${toText(path)}/`)
      : base.has(path) || !rules.ignores(toText(path));
}
