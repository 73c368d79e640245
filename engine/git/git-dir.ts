import { constants, mkdirSync, writeFileSync } from 'node:fs';
import { copyFile, link } from 'node:fs/promises';
import { join } from 'node:path';
import type { ObjectFormat } from './listing.js';
import { asLines } from './run.js';

interface Layout {
  objectFormat: ObjectFormat;
  shallow: string[];
  asClone?: true;
}

/**
 * These outrank every `.gitattributes`. A filter is a program, which a clone does not bring along. Without `asClone`,
 * the bytes on disk are the bytes of the blobs.
 */
const attributesOf = ({ asClone }: Layout) => `* -filter${asClone ? '' : ' -text -eol -ident -working-tree-encoding'}`;

/** Writes an empty git folder by hand: `git init` would add templates, and each file is copied for every trial. */
export function writeGitDir(gitDir: string, layout: Layout, config: string[], attributes = ''): void {
  for (const folder of ['info', 'objects/pack', 'refs/heads']) mkdirSync(join(gitDir, folder), { recursive: true });
  const format =
    layout.objectFormat === 'sha1'
      ? ['[core]', '\trepositoryformatversion = 0']
      : ['[extensions]', `\tobjectformat = ${layout.objectFormat}`, '[core]', '\trepositoryformatversion = 1'];
  writeFileSync(join(gitDir, 'config'), asLines([...format, '\tfilemode = true', ...config]));
  writeFileSync(join(gitDir, 'HEAD'), 'ref: refs/heads/main\n');
  writeFileSync(join(gitDir, 'info/attributes'), `${attributesOf(layout)}${attributes}\n`);
  if (layout.shallow.length > 0) writeFileSync(join(gitDir, 'shallow'), asLines(layout.shallow));
}

/** A git folder that only the engine uses. Its diffs show the `binary` paths as binary, and the rest by their content. */
export function writeEngineGitDir(gitDir: string, layout: Layout, binary: string[] = []): void {
  const lines = binary.map((path) => `\n/${path.replace(/[^\w./-]/g, '?')} -diff`);
  writeGitDir(
    gitDir,
    layout,
    ['\tbare = true', '\tfsync = none', '\tbigFileThreshold = 8m'],
    ` !diff !whitespace${lines.join('')}`,
  );
}

export const packName = (head: string): string => `pack-${head}`;

/** Whatever an agent or a study's command can reach is copied: a write through a link would corrupt every trial. */
export async function placePack(
  gitDir: string,
  from: { head: string; pack: string; index: string },
  { engineOnly }: { engineOnly: boolean },
): Promise<void> {
  const stem = join(gitDir, 'objects/pack', packName(from.head));
  const copy = (file: string, to: string) => copyFile(file, to, constants.COPYFILE_FICLONE);
  const place = engineOnly ? (file: string, to: string) => link(file, to).catch(() => copy(file, to)) : copy;
  await place(from.pack, `${stem}.pack`);
  await place(from.index, `${stem}.idx`);
}
