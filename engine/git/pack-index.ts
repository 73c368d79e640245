import { readFileSync } from 'node:fs';

const HEADER_BYTES = 8 + 256 * 4;

/** Returns a test for whether a pack holds an object, by its full or abbreviated id. The index is version 2. */
export function packHolds(indexFile: string, idLength: number): (id: string) => boolean {
  let index: Buffer | undefined;
  return (id) => {
    index ??= readFileSync(indexFile);
    const bytes = idLength / 2;
    let [low, high] = [0, index.readUInt32BE(HEADER_BYTES - 4)];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const found = index.toString('hex', HEADER_BYTES + middle * bytes, HEADER_BYTES + (middle + 1) * bytes);
      if (found.startsWith(id)) return true;
      if (found < id) low = middle + 1;
      else high = middle;
    }
    return false;
  };
}
