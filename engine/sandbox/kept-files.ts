import { appendFileSync, lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { IN_MEMORY_BYTES } from '../base/content.js';
import { readIfPresent } from '../base/files.js';
import { LIMITS } from '../base/limits.js';
import { Redactor } from '../base/redactor.js';
import { threaded } from '../base/thread.js';
import { Evidence, Store } from '../receipts/store.js';

const LISTED_NOTES = 20;
/** Saving a file costs about as much as saving this many bytes more. */
const FILE_COST = 1024;

/** Everything under `path`. A folder comes before its content, and again as a file if it cannot be listed. */
function* entriesUnder(own: string, path: string): Generator<{ path: string; stats?: Stats; isFolder: boolean }> {
  let [stats, names]: [Stats | undefined, string[] | undefined] = [undefined, undefined];
  try {
    stats = lstatSync(join(own, path));
    if (stats.isDirectory()) {
      yield { path, stats, isFolder: true };
      names = readdirSync(join(own, path)).sort();
    }
  } catch {
    // It gets a note, like any other thing that cannot be read.
  }
  if (!names) yield { path, stats, isFolder: false };
  for (const name of names ?? []) yield* entriesUnder(own, join(path, name));
}

/** The size of what there is to save, or infinity as soon as it is clear that it is large. */
function sizeOf(own: string): number {
  let bytes = 0;
  for (const { stats } of entriesUnder(own, 'out')) {
    bytes += FILE_COST + (stats?.size ?? 0);
    if (bytes > IN_MEMORY_BYTES) return Number.POSITIVE_INFINITY;
  }
  return bytes;
}

function saveFolder(own: string, secrets: string[], root: string, dir: string) {
  const [redactor, evidence] = [Redactor.of(secrets), new Evidence(new Store(root), dir)];
  const notes: string[] = [];
  let [room, left]: [number, number] = [LIMITS.outBytes, LIMITS.outFiles];
  for (const { path, isFolder } of entriesUnder(own, 'out')) {
    if (isFolder) continue;
    if (left-- <= 0) {
      notes.unshift(`Only the first ${LIMITS.outFiles} files were kept, up to ${path}.`);
      break;
    }
    const blockAt = (at: number) => readIfPresent(join(own, path), Math.min(room, IN_MEMORY_BYTES), at);
    const first = blockAt(0);
    if (first === null) {
      notes.push(`${path} is not a readable, regular file and was not kept.`);
      continue;
    }
    const [name, stream] = [redactor.text(path), redactor.stream()];
    evidence.write(name, '');
    const file = evidence.stream(name);
    let kept = 0;
    for (let data: Buffer | undefined = first.data; data?.length; data = blockAt(kept)?.data) {
      appendFileSync(file, stream.push(data));
      kept += data.length;
      room -= data.length;
    }
    appendFileSync(file, stream.end());
    if (kept < first.size) notes.push(`${path} was cut after ${kept} of ${first.size} bytes.`);
  }
  return { files: evidence.take(), notes: notes.slice(0, LISTED_NOTES).map((note) => redactor.text(note)) };
}

const saveInThread = threaded('out-folder', saveFolder);

/** Saves what a closed session left in `$TRIAL_OUT`, redacted. Returns a note on each thing that it could not. */
export async function saveOutFolder(own: string, evidence: Evidence, { secrets }: Redactor): Promise<string[]> {
  const { files, notes } = await saveInThread(sizeOf(own), own, secrets, evidence.store.root, evidence.dir);
  evidence.include(files);
  return notes;
}
