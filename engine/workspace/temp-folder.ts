import { join } from 'node:path';
import { makeWorkFolder, randomName } from '../base/scratch.js';
import { discard, emptyTrash, removeTree } from '../git/trash.js';
import { tryLock } from '../receipts/lock.js';

/** Where temporary folders lie in the work folder. Earlier releases left theirs under the same name. */
export const TEMPORARY = 'benches';

/** A folder for one process's temporary files. It is locked, which tells `clean` that it is in use. */
export class TempFolder {
  readonly path = makeWorkFolder(TEMPORARY, randomName());
  readonly #release = tryLock(this.path);

  /** A path inside the folder that nothing has used yet. */
  newPath(): string {
    return join(this.path, randomName());
  }

  /** Gives `use` a new path, and removes what is there afterwards. */
  async withPath<T>(use: (dir: string) => Promise<T>): Promise<T> {
    const dir = this.newPath();
    try {
      return await use(dir);
    } finally {
      await discard(dir);
    }
  }

  async remove(): Promise<void> {
    await emptyTrash();
    await removeTree(this.path);
    this.#release?.();
  }
}

export async function withTempFolder<T>(use: (temp: TempFolder) => Promise<T>): Promise<T> {
  const temp = new TempFolder();
  try {
    return await use(temp);
  } finally {
    await temp.remove();
  }
}
