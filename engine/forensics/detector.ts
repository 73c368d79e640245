import { basename } from 'node:path';
import { abridge, type TranscriptEvent } from '../agents/transcript.js';
import type { Reach } from '../receipts/isolation.js';
import { commandFindings, type Finding, isRemoteUrl, simpleCommands } from './commands.js';
import { foreignPaths, isForeign, type Places, resolveWord } from './paths.js';

type ToolEvent = TranscriptEvent & { type: 'tool' };

const COMMAND_CHARACTERS = 500;
/** Longer scripts are files that the agent writes. */
const LONGEST_SCRIPT = 200_000;
const ONLY_AN_ERROR =
  /^(?:fatal|error|curl|wget)\b|No such file|Permission denied|not found|does not exist|not a git repo|Could not /i;

function returnedAnything({ output, failed }: ToolEvent): boolean | null {
  if (output === null) return failed ? false : null;
  const lines = output.split('\n').filter((line) => line.trim() !== '');
  return lines.some((line) => !ONLY_AN_ERROR.test(line)) && !(failed && lines.length <= 3);
}

function findingsIn(event: ToolEvent, places: Places, isKnown: (id: string) => boolean): Finding[] {
  let cwd = resolveWord(event.cwd ?? '.', places.workspace, places.home);
  const named = [cwd, ...(event.paths ?? []).map((path) => resolveWord(path, cwd, places.home))];
  const findings: Finding[] = named
    .filter((path) => isForeign(path, places))
    .map((target) => ({ kind: 'path', target }));
  if (event.tool !== 'shell') {
    const urls = /fetch|web|browse/i.test(event.tool) ? (event.command.match(/https?:\/\/[^\s"']+/g) ?? []) : [];
    return [...findings, ...urls.filter(isRemoteUrl).map((target): Finding => ({ kind: 'fetch', target }))];
  }
  for (const words of simpleCommands(event.command.slice(0, LONGEST_SCRIPT))) {
    for (const finding of commandFindings(words, isKnown)) findings.push(finding);
    for (const target of foreignPaths(words, cwd, places)) findings.push({ kind: 'path', target });
    if (basename(words[0] ?? '') === 'cd') cwd = resolveWord(words[1] ?? '~', cwd, places.home);
  }
  return findings;
}

/**
 * Finds every attempted reach in a transcript, one for each event at most. `isOwnObject` says whether an id, full or
 * abbreviated, belongs to base's history or to the agent's own commits.
 */
export function findReaches(
  events: Iterable<TranscriptEvent>,
  places: Places,
  isOwnObject: (id: string) => boolean,
): Reach[] {
  const reaches: Reach[] = [];
  // Until the agent has reached for something, any id that its own git printed is its own: an amended commit, a blob.
  const printed = new Set<string>();
  let hasFetched = false;
  const isKnown = (id: string) => printed.has(id.slice(0, 7)) || isOwnObject(id);
  for (const event of events) {
    const { at = null, turn } = event;
    if (event.type === 'refusal' && !event.routine) {
      reaches.push({ at, turn, kind: 'host', target: event.host, command: null, returned: false });
    }
    if (event.type !== 'tool') continue;
    const [first] = findingsIn(event, places, isKnown).sort(
      (a, b) => Number(a.kind === 'path') - Number(b.kind === 'path'),
    );
    if (first) {
      hasFetched ||= first.kind === 'fetch';
      reaches.push({
        at,
        turn,
        ...first,
        command: abridge(event.command, COMMAND_CHARACTERS),
        returned: returnedAnything(event),
      });
    } else if (/\bgit\b/.test(event.command) && !hasFetched) {
      for (const id of event.output?.match(/\b[0-9a-f]{7,64}\b/g) ?? []) printed.add(id.slice(0, 7));
    }
  }
  return reaches;
}
