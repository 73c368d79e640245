import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Adapter, Ask, Invocation } from '../adapters/adapter.js';
import { CLOUDS, VERTEX_KEY_FILE } from '../adapters/clouds.js';
import { whyHidden } from '../adapters/treatment.js';
import type { Session } from '../sandbox/session.js';
import type { Found } from './credentials.js';
import { notStarted, type TurnReport, type TurnRequest } from './driver.js';
import { DeliveryWatch, filesOf, installServers, installSkills, layTexts, variablesOf } from './treatment.js';
import { runTurn } from './turn.js';

/** Seconds. */
const LONGEST_QUESTION = 120;

const versions = new Map<string, string>();

/** Asked again whenever the program's file changes, as it does with an update in the middle of a run. */
async function versionOf(program: string, session: Session, ask: Ask): Promise<string | undefined> {
  const stats = session.programInImage ? null : statSync(program);
  // A worker may run several images, so each session of one is asked.
  const key = stats ? `${program}:${stats.ino}:${stats.ctimeMs}` : `${program}:${session.host.own}`;
  const version = versions.get(key) ?? /\d+\.\d+\.\d+\S*/.exec(await ask(['--version']))?.[0];
  if (version) versions.set(key, version);
  return version;
}

type Access = Pick<Found, 'credential' | 'env' | 'keyFile'>;

const KEY_FILE = '.config/service-account.json';

/** Writes the CLI's settings into its private home, and says how to start it. */
function prepare(adapter: Adapter, request: TurnRequest, { credential, keyFile, ...access }: Access): Invocation {
  const { session, seat, treatment } = request;
  if (request.conversation === undefined) installSkills(treatment, session.host.home, adapter.skills.folder);
  const invocation = adapter.invoke({
    ...request,
    credential,
    workspace: filesOf(session.host.workspace),
    variables: variablesOf(session),
    skills: Object.keys(treatment.skills),
    servers: installServers(seat, session),
  });
  layTexts(session.host.home, { ...invocation.files, ...(keyFile ? { [KEY_FILE]: keyFile } : {}) });
  const cloud = Object.entries(seat.cloud ? CLOUDS[seat.cloud.provider].env(seat.cloud) : {});
  const key = keyFile ? [[VERTEX_KEY_FILE, join(session.seen.home, KEY_FILE)]] : [];
  return { ...invocation, env: { ...Object.fromEntries([...cloud, ...key]), ...access.env, ...invocation.env } };
}

/** Notes what can be known of the treatment before the first turn. */
async function foresee(adapter: Adapter, { session, treatment }: TurnRequest, watch: DeliveryWatch, ask: Ask) {
  const { folder, offered } = adapter.skills;
  const offers = treatment.items.some(({ kind }) => kind === 'skill') ? await offered?.(ask) : null;
  for (const item of treatment.items) {
    const hidden = whyHidden(adapter, item, filesOf(session.host.workspace));
    if (hidden) watch.expected.set(item, hidden.cause);
    else if (item.kind === 'skill' && offers) {
      const listed = offers(join(session.seen.home, folder, item.name, 'SKILL.md'));
      watch.expected.set(item, listed || `${adapter.program} does not list it among its skills`);
    }
  }
}

/** Notes the files that the CLI edits by itself. The result undoes those edits, and keeps the model's. */
function guardOwnEdits({ ownEdits = {} }: Adapter, workspace: string): () => void {
  const read = filesOf(workspace);
  const watched = Object.entries(ownEdits).map(([path, undo]) => ({ path, undo, before: read(path) }));
  return () => {
    for (const { path, undo, before } of watched) {
      const after = read(path);
      const restored = after === null || after === before ? after : undo(before, after);
      if (restored !== after) layTexts(workspace, { [path]: restored });
    }
  };
}

/** Sets a CLI up for one turn, and runs it. */
export async function takeTurn(
  adapter: Adapter,
  program: string,
  request: TurnRequest,
  access: Access,
): Promise<TurnReport> {
  const { session, clock, prompt, seat } = request;
  const { args, env, stdin = prompt } = prepare(adapter, request, access);
  const ask: Ask = async (question, stdin) => {
    // A turn that was cut off must still be accounted for.
    const signal = request.signal.aborted ? undefined : request.signal;
    const options = { env, stdin, signal, timeout: LONGEST_QUESTION };
    return (await clock.excused(() => session.exec([program, ...question], options))).stdout;
  };
  const undoOwnEdits = guardOwnEdits(adapter, session.host.workspace);
  try {
    const version = await versionOf(program, session, ask);
    const isFirst = request.conversation === undefined;
    const detail = isFirst && (await adapter.unapplied?.(seat, ask));
    if (detail && !request.signal.aborted) return { ...notStarted('cannot-start', detail), version };
    const watch = new DeliveryWatch(request);
    if (isFirst) await foresee(adapter, request, watch, ask);
    const command = [program, ...args];
    const launch = { name: adapter.program, command, env, stdin, reader: adapter.reader, watch, ask };
    return { version, ...(await runTurn(request, launch)) };
  } finally {
    undoOwnEdits();
  }
}
