import type { Command } from 'commander';
import { listOf, plural } from '../../base/text.js';
import { type Cleaning, cleanWorkFolder } from '../../index.js';
import { addCommand } from '../options.js';
import { answer, type JsonFlag } from '../output.js';

function describe({ workFolder, removed, kept }: Cleaning, dryRun: boolean): string {
  const counts = [...new Set(removed.map(({ kind }) => kind))].map((kind) =>
    plural(removed.filter((item) => item.kind === kind).length, kind),
  );
  return [
    ...(dryRun ? removed.map(({ path }) => `Would remove ${path}`) : []),
    ...kept.map(({ path, why }) => `${dryRun ? 'Would keep' : 'Kept'} ${path}\n  ${why}`),
    counts.length === 0
      ? `Nothing to remove in ${workFolder}.`
      : `${dryRun ? 'Would remove' : 'Removed'} ${listOf(counts)} from ${workFolder}.`,
  ].join('\n');
}

export function addCleanCommand(program: Command): void {
  addCommand(program, 'clean', 'remove caches and what dead runs left; uncaptured work stays', [
    'clean --dry-run',
    'clean',
  ])
    .option('--dry-run', 'list what would go, and remove nothing')
    .action(async ({ dryRun = false, ...flags }: JsonFlag & { dryRun?: boolean }) => {
      const cleaning = await cleanWorkFolder({ dryRun });
      answer(flags, { ok: true, dryRun, ...cleaning }, describe(cleaning, dryRun));
    });
}
