import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent } from '../base/files.js';
import { LIMITS } from '../base/limits.js';
import type { Redactor } from '../base/redactor.js';
import type { Evidence } from '../receipts/store.js';

function listFolder(dir: string): string[] | null {
  try {
    return lstatSync(dir).isDirectory() ? readdirSync(dir).sort() : null;
  } catch {
    return null;
  }
}

/** Saves what a closed session left in `$TRIAL_OUT`, redacted. Returns a note on each thing that it could not. */
export function keepOutFolder(own: string, evidence: Evidence, redactor: Redactor): string[] {
  const notes: string[] = [];
  let room: number = LIMITS.outBytes;
  const visit = (path: string) => {
    const names = listFolder(join(own, path));
    if (names) {
      for (const name of names) visit(join(path, name));
      return;
    }
    const file = readIfPresent(join(own, path), room);
    if (file === null) {
      notes.push(`${path} is not a readable, regular file and was not kept.`);
      return;
    }
    if (file.data.length < file.size) notes.push(`${path} was cut after ${file.data.length} of ${file.size} bytes.`);
    room -= file.data.length;
    evidence.write(redactor.text(path), redactor.bytes(file.data));
  };
  visit('out');
  return notes.slice(0, 20).map((note) => redactor.text(note));
}
