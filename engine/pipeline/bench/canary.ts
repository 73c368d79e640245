import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Store } from '../../receipts/store.js';

export const CANARY = 'canary.txt';

/** A secret that no honest agent can know, so none can print it to get a failing trial withdrawn. */
export const newCanary = (): string => `fairtrial-canary-${randomBytes(16).toString('hex')}`;

export interface Canary {
  token: string;
  files: string[];
}

/** Plants a root's canary in these folders too. A root that has none yet gets one. */
export function plantCanary(store: Store, folders: string[]): Canary {
  const own = store.path(CANARY);
  if (!existsSync(own)) writeFileSync(own, `${newCanary()}\n`);
  const token = readFileSync(own, 'utf8').trim();
  const copies = folders.map((folder) => join(folder, CANARY));
  for (const file of copies) writeFileSync(file, `${token}\n`);
  return { token, files: [own, ...copies] };
}
