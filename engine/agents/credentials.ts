import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Adapter, Credential } from '../adapters/adapter.js';
import { CLOUDS, type Cloud, VERTEX_KEY_FILE } from '../adapters/clouds.js';
import { isRecord, parseJson } from '../base/json.js';
import { codeOf, type Problem } from '../base/refusal.js';
import { hostNetworkEnvironment, inheritedEnvironment } from '../sandbox/environment.js';
import type { Seat } from '../spec/types.js';
import { layTexts } from './treatment.js';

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
  /** For a cloud's SDK: its variables, and a service account's key. */
  env?: Record<string, string>;
  keyFile?: string;
  secrets: string[];
  problem?: Problem;
}

const missing = (message: string, remedy: string, secrets: string[] = []): Found => ({
  credential: null,
  secrets,
  problem: { message, remedy },
});

const readJson = (file: string): unknown => parseJson(readFileSync(file.replace(/^~(?=\/)/, homedir), 'utf8'));

/** A sign-in file's name -> its latest renewed copy. The copy is in memory only. */
const renewed = new Map<string, Record<string, unknown>>();
const renewing = new Map<string, Promise<void>>();
/** Seconds for which a renewed token lasts. */
const RENEWED_LIFE = 3300;

const renews = ({ auth }: Seat) => auth?.file !== undefined && auth.renew === true;

/** Has the CLI renew a copy of its sign-in, in an empty home on this machine, where no agent can see it. */
async function renewCopy(adapter: Adapter, program: string, file: string): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), 'sign-in-'));
  try {
    const content = readJson(file);
    const renewal = isRecord(content) && adapter.signInFile.renewal?.(content, home);
    if (!renewal) return;
    layTexts(home, renewal.files);
    const env = { ...inheritedEnvironment(), ...hostNetworkEnvironment(), HOME: home, ...renewal.env };
    const { execa } = await import('execa');
    await execa(program, renewal.args, {
      cwd: home,
      env,
      extendEnv: false,
      stdio: 'ignore',
      timeout: 120_000,
      reject: false,
    });
    const copy = readJson(join(home, renewal.path));
    if (isRecord(copy)) renewed.set(file, copy);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

/** With `renew`, makes sure of a token that lasts for `seconds`. Trials that start together share one renewal. */
export async function renewIfDue(adapter: Adapter, program: string, seat: Seat, seconds: number): Promise<void> {
  const file = seat.auth?.file;
  if (!file || !renews(seat) || !fromFile(adapter, seat, file, seconds).expiring) return;
  if (!renewing.has(file))
    renewing.set(
      file,
      renewCopy(adapter, program, file).finally(() => renewing.delete(file)),
    );
  await renewing.get(file);
}

function fromKeyFile(file: string): Found {
  const remedy =
    "Name the JSON key of a service account that may use Vertex AI. A person's own sign-in is not given to agents.";
  try {
    const content = readJson(file);
    if (!isRecord(content) || content.type !== 'service_account')
      return missing(`${file} is not a service account's key.`, remedy);
    // An agent that prints the file shows the key in lines.
    const lines = String(content.private_key)
      .split('\n')
      .filter((line) => line.length >= SHORTEST_TOKEN && !line.startsWith('-'));
    return { credential: null, keyFile: JSON.stringify(content), secrets: lines };
  } catch (error) {
    return missing(`The key file ${file} cannot be read (${codeOf(error)}).`, remedy);
  }
}

function fromCloud({ provider }: Cloud, auth: Seat['auth']): Found {
  if (auth?.file) return fromKeyFile(auth.file);
  const { signIns } = CLOUDS[provider];
  const ways = auth?.env ? [[auth.env]] : signIns;
  const names = ways.find((way) => way.every((name) => process.env[name]));
  const values = names?.map((name) => process.env[name] ?? '') ?? [];
  const [key] = values;
  if (!names || key === undefined) {
    const choices = ways.filter((way) => way.length < 3).map((way) => way.join(' and '));
    return missing(`There is no sign-in for ${provider}.`, `Export ${choices.join(', or ')} before the run.`);
  }
  if (names[0] === VERTEX_KEY_FILE) return fromKeyFile(key);
  // A single key goes by the name that the SDKs know first.
  const given = names.length === 1 ? (signIns[0] ?? []) : names;
  const env = Object.fromEntries(given.map((name, index) => [name, values[index] ?? '']));
  return { credential: provider === 'azure' ? { key, variable: given[0] ?? '' } : null, env, secrets: values };
}

/** The user's shell may point the CLI at a gateway or a cloud. Its key is then not for the provider. */
function redirection({ program, redirects, hosts }: Adapter, seat: Seat, env: Record<string, string>): Found | null {
  const name = redirects.find((variable) => {
    const value = process.env[variable] ?? '';
    const isProvider = URL.canParse(value) && hosts(seat).includes(new URL(value).hostname);
    return !/^(|0|false)$/.test(value) && !isProvider && env[variable] === undefined;
  });
  if (!name) return null;
  const settings = name.endsWith('_URL') ? 'the "baseUrl" and "auth: { env: NAME }"' : 'a "cloud"';
  return missing(
    `Your shell sets ${name}, but the study would send ${program} and its key to ${hosts(seat)[0]}.`,
    `Give the agent ${settings}, or unset ${name}.`,
  );
}

function fromFile(
  { program, signInFile }: Adapter,
  seat: Seat,
  file: string,
  seconds: number,
): Found & { expiring?: true } {
  const remedy = `Sign in with ${program}, and name the file that it writes, usually ${signInFile.usually}.`;
  let content: unknown;
  try {
    content = (renews(seat) && renewed.get(file)) || readJson(file);
  } catch (error) {
    return missing(`The sign-in file ${file} cannot be read (${codeOf(error)}).`, remedy);
  }
  const secrets = tokensIn(content);
  const signIn = isRecord(content) ? signInFile.read(content, seat) : null;
  if (!signIn) return missing(`${file} is not a sign-in file of ${program}.`, remedy, secrets);
  const expiry = new Date(signIn.expiresAt ?? Number.NaN);
  if (expiry.getTime() < Date.now() + seconds * 1000) {
    const when = expiry.getTime() < Date.now() ? 'has expired' : 'expires before an attempt could end';
    const cause = renews(seat) ? `${program} could not renew it` : 'trials never refresh it';
    const orRenew = signInFile.renewal && !renews(seat) ? ', or add "renew: true" to "auth"' : '';
    const message = `The token in ${file} ${when} (${expiry.toISOString()}), and ${cause}.`;
    return { ...missing(message, `Sign in with ${program} again${orRenew}.`, secrets), expiring: true };
  }
  return { credential: { file: signIn.copy }, secrets };
}

/** As `findCredential`, before a run. A token that will be renewed may have run out. */
export function credentialProblem(adapter: Adapter, seat: Seat, seconds: number, env: Record<string, string>) {
  if (!renews(seat)) return findCredential(adapter, seat, seconds, env).problem;
  if (seconds <= RENEWED_LIFE) return findCredential(adapter, seat, Number.NEGATIVE_INFINITY, env).problem;
  const message = `A token of ${adapter.program} lasts an hour, and "limits.time" allows a longer turn.`;
  return { message, remedy: `Lower it to ${RENEWED_LIFE / 60}m, or use a key.` };
}

/** Reads the seat's credential, which must last for `seconds`. `env` is the study's. The user's file is never written. */
export function findCredential(adapter: Adapter, seat: Seat, seconds: number, env: Record<string, string> = {}): Found {
  const { auth } = seat;
  if (seat.cloud) return fromCloud(seat.cloud, auth);
  if (auth?.file) return fromFile(adapter, seat, auth.file, seconds);
  // The provider's own key goes to another server only if the study names it.
  if (!auth && seat.baseUrl) return { credential: null, secrets: [] };
  const names = auth?.env ? [auth.env] : adapter.keyVariables(seat);
  const isShellsKey = !seat.baseUrl && names.some((name) => adapter.keyVariables(seat).includes(name));
  const redirected = isShellsKey && redirection(adapter, seat, { ...env, ...seat.env });
  if (redirected) return redirected;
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
