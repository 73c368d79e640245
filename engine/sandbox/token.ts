import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent, writeAtomic } from '../base/files.js';

export const newToken = (): string => randomBytes(18).toString('hex');

/** The token of the session in `dir`. It outlasts a hold, because a service's state may be locked with it. */
export function tokenOf(dir: string): string {
  const file = join(dir, 'token');
  const known = readIfPresent(file, 1024)?.data.toString();
  if (known) return known;
  const token = newToken();
  mkdirSync(dir, { recursive: true });
  writeAtomic(file, token);
  return token;
}
