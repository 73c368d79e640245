import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, unmet } from './refusal.js';

/** Twelve random hex digits. */
export const randomName = (): string => randomUUID().slice(-12);

/**
 * Where workspaces, caches and withheld patches live: outside any repository, study and root. `/var/tmp` outlives a
 * reboot, as a held or uncaptured workspace must.
 */
export function workFolder(): string {
  const { FAIRTRIAL_WORK, TMPDIR } = process.env;
  if (FAIRTRIAL_WORK) return resolve(FAIRTRIAL_WORK);
  return join(!TMPDIR && existsSync('/var/tmp') ? '/var/tmp' : tmpdir(), `fairtrial-${process.getuid?.() ?? 'user'}`);
}

/** Makes a folder under the work folder, and returns its real path. */
export function makeWorkFolder(...parts: string[]): string {
  const top = workFolder();
  const remedy = 'Set FAIRTRIAL_WORK to a folder of your own.';
  try {
    mkdirSync(join(top, ...parts), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw unmet(`The work folder ${top} cannot be used: ${messageOf(error)}`, remedy);
  }
  if (!process.env.FAIRTRIAL_WORK && statSync(top).uid !== process.getuid?.()) {
    throw unmet(`The work folder ${top} belongs to another user.`, remedy);
  }
  return realpathSync(join(top, ...parts));
}
