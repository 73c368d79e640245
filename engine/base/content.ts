import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';

/** Bytes in memory or, if they are many, in a file. */
export type Content = Buffer | { file: string; length: number };

/** Up to this size, content is kept in memory. */
export const IN_MEMORY_BYTES = 1024 * 1024;

export function contentOf(file: string): Content {
  const { size } = statSync(file);
  return size <= IN_MEMORY_BYTES ? readFileSync(file) : { file, length: size };
}

export const bytesOf = (content: Content): Buffer => (Buffer.isBuffer(content) ? content : readFileSync(content.file));

/** Removes those of the contents that are files. */
export async function removeFiles(...contents: (Content | null | undefined)[]): Promise<void> {
  for (const content of contents) if (content && 'file' in content) await rm(content.file, { force: true });
}

/** An open file from its start, in blocks. Each block is overwritten by the next. */
export function* blocksIn(fd: number): Generator<Buffer> {
  const block = Buffer.allocUnsafe(IN_MEMORY_BYTES);
  for (let at = 0, read = 0; ; at += read) {
    read = readSync(fd, block, 0, block.length, at);
    if (read === 0) return;
    yield block.subarray(0, read);
  }
}

export function* blocksOf(content: Buffer | { file: string }): Generator<Buffer> {
  if (Buffer.isBuffer(content)) {
    for (let at = 0; at < content.length; at += IN_MEMORY_BYTES) yield content.subarray(at, at + IN_MEMORY_BYTES);
    return;
  }
  const fd = openSync(content.file, 'r');
  try {
    yield* blocksIn(fd);
  } finally {
    closeSync(fd);
  }
}

export function holdsAny(content: Content, texts: string[]): boolean {
  if (Buffer.isBuffer(content)) return texts.some((text) => content.includes(text));
  const overlap = Math.max(0, ...texts.map((text) => Buffer.byteLength(text)));
  let window = Buffer.alloc(0);
  for (const block of texts.length > 0 ? blocksOf(content) : []) {
    window = Buffer.concat([window.subarray(Math.max(0, window.length - overlap)), block]);
    if (holdsAny(window, texts)) return true;
  }
  return false;
}

/** The lines of the content, one character for each byte, without their line feeds. Each is cut at `longest`. */
export function* linesIn(content: Content, longest = Number.POSITIVE_INFINITY): Generator<string> {
  let begun = '';
  for (const block of blocksOf(content)) {
    for (let at = 0; at < block.length; ) {
      const feed = block.indexOf(0x0a, at);
      const end = feed < 0 ? block.length : feed;
      begun += block.toString('latin1', at, Math.min(end, at + longest - begun.length));
      if (feed < 0) break;
      yield begun;
      [begun, at] = ['', feed + 1];
    }
  }
  if (begun !== '') yield begun;
}
