import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent } from '../base/files.js';
import { REPORTS, type ReportFormat } from './formats/index.js';

/** What a check left at `$TRIAL_REPORT`. `data` is cut short if `size` is past the limit. */
export interface WrittenReport {
  data: Buffer;
  size: number;
}

/** Reads a file, or the files of a folder in the order of their paths. Links are not followed. Null if there is none. */
export function readWrittenReport(path: string, format: ReportFormat, limit: number): WrittenReport | null {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return readIfPresent(path, limit);
  const wanted = format === 'exit-code' ? undefined : REPORTS[format].files;
  const parts: Buffer[] = [];
  let size = 0;
  for (const file of filesUnder(path).filter((name) => wanted?.test(name) ?? true)) {
    const part = readIfPresent(file, limit - size);
    if (!part?.size) continue;
    parts.push(part.data, Buffer.from('\n'));
    size += part.size + 1;
    if (size > limit) break;
  }
  return { data: Buffer.concat(parts), size };
}

function filesUnder(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(folder, entry.name)) : join(folder, entry.name)));
  } catch {
    // The tests of a folder that cannot be read are missing from the report, which is never a pass.
    return [];
  }
}
