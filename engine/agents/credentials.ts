import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import type { Adapter, Credential } from '../adapters/adapter.js';
import { isRecord, parseJson } from '../base/json.js';
import { codeOf, type Problem } from '../base/refusal.js';
import type { Seat } from '../spec/types.js';

/** Shorter values under such keys are kinds and flags, such as `"token_type": "Bearer"`. */
const SHORTEST_TOKEN = 12;
const SECRET_KEY = /token|key|secret|password|^access$|^refresh$/i;

/** The secrets in a sign-in file. */
function tokensIn(value: unknown, key = ''): string[] {
  if (typeof value === 'string') return SECRET_KEY.test(key) && value.length >= SHORTEST_TOKEN ? [value] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => tokensIn(inner, Array.isArray(value) ? key : name));
}

export interface Found {
  credential: Credential | null;
  secrets: string[];
  problem?: Problem;
}

const missing = (message: string, remedy: string, secrets: string[] = []): Found => ({
  credential: null,
  secrets,
  problem: { message, remedy },
});

function fromFile({ program, signInFile }: Adapter, seat: Seat, file: string, seconds: number): Found {
  const remedy = `Sign in with ${program}, and name the file that it writes, usually ${signInFile.usually}.`;
  let content: unknown;
  try {
    content = parseJson(readFileSync(file.replace(/^~(?=\/)/, homedir), 'utf8'));
  } catch (error) {
    return missing(`The sign-in file ${file} cannot be read (${codeOf(error)}).`, remedy);
  }
  const secrets = tokensIn(content);
  const signIn = isRecord(content) ? signInFile.read(content, seat) : null;
  if (!signIn) return missing(`${file} is not a sign-in file of ${program}.`, remedy, secrets);
  const expiry = new Date(signIn.expiresAt ?? Number.NaN);
  if (expiry.getTime() < Date.now() + seconds * 1000) {
    const when = expiry.getTime() < Date.now() ? 'has expired' : 'expires before an attempt could end';
    return missing(
      `The token in ${file} ${when} (${expiry.toISOString()}), and trials never refresh it.`,
      `Sign in with ${program} again.`,
      secrets,
    );
  }
  return { credential: { file: signIn.copy }, secrets };
}

/** Reads the seat's credential, which must last for `seconds`. The user's file is never written. */
export function findCredential(adapter: Adapter, seat: Seat, seconds: number): Found {
  const { auth } = seat;
  if (auth && 'file' in auth) return fromFile(adapter, seat, auth.file, seconds);
  // The provider's own key goes to another server only if the study names it.
  if (!auth && seat.baseUrl) return { credential: null, secrets: [] };
  const names = auth ? [auth.env] : adapter.keyVariables(seat);
  for (const variable of names) {
    const key = process.env[variable];
    if (key) return { credential: { key, variable }, secrets: [key] };
  }
  const [name] = names;
  if (!name)
    return missing(`${adapter.program} has no key for this model.`, 'Name its variable in "auth: { env: NAME }".');
  const orFile = !auth ? `, or use "auth: { file: ${adapter.signInFile.usually} }"` : '';
  return missing(`The variable ${name} is not set.`, `Export ${name} before the run${orFile}.`);
}
