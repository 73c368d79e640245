import { join } from 'node:path';
import { abridge, type TranscriptEvent } from '../agents/transcript.js';
import { oneLine, plain, plural } from '../base/text.js';
import type { ShownTrial } from '../index.js';
import { duration, endingOf, footprintFigure, scoreFigure, totalCost, totalTokens } from '../report/format.js';
import { explainFlag } from '../report/tables/trials.js';
import { paragraphs } from '../report/terminal.js';

const SHOWN = { failures: 5, diffLines: 200, turns: 2, events: 30, characters: 1200 };

/** Foreign text is indented, so that none of it can pass for a heading. */
const quoted = (text: string, indent = '  '): string =>
  plain(text.replaceAll('\t', '    ')).trimEnd().replace(/^/gm, indent);

function verdictLines({ trial, arm }: ShownTrial): string[] {
  const { seconds, turns, usage, score } = trial;
  const kind = arm.kind === 'cli' ? '' : ` (${arm.kind})`;
  const used = turns > 0 || usage !== null;
  const facts = [
    score && `score ${scoreFigure(score)}`,
    seconds !== null && `time ${duration(seconds)}`,
    turns > 0 && plural(turns, 'turn'),
    used && `tokens ${totalTokens(trial)}`,
    used && `cost ${totalCost(trial)}`,
    trial.footprint && `changed ${footprintFigure(trial.footprint)}`,
    trial.attempts.length > 1 && plural(trial.attempts.length, 'attempt'),
  ].filter(Boolean);
  return [
    oneLine(`${trial.arm}${kind} on ${trial.cell}, repeat ${trial.repeat}: ${endingOf(trial)}`),
    ...[trial.detail, facts.join(', ')].flatMap((text) => (text ? quoted(text) : [])),
    ...trial.flags.map((flag) => quoted(`Flag ${flag}. ${explainFlag(trial, flag)}`)),
  ];
}

function checkLines({ trial, cell }: ShownTrial, all: boolean): string[] {
  return Object.entries(trial.checkDetails).flatMap(([name, { green, broken, detail, failing }]) => {
    const { passed = 0, failed = 0, errored = 0 } = trial.checks[name] ?? {};
    const tolerated = name === 'acceptance' && green && cell.tolerated.length > 0 && failed + errored > 0;
    const result = `is ${green ? 'green' : 'red'}: ${passed} passed, ${failed + errored} failed`;
    const shown = all ? failing : failing.slice(0, SHOWN.failures);
    return [
      `The check ${oneLine(name)} ${broken ? 'could not run' : result}.`,
      ...(tolerated ? ['  Those fail with the oracle too, so they do not count.'] : []),
      ...(detail && detail !== trial.detail ? [quoted(detail)] : []),
      ...shown.flatMap(({ id, status, message, place }) => [
        quoted(oneLine(`${id} (${status}${place ? ` at ${place}` : ''})`)),
        ...(message ? [quoted(message, '      ')] : []),
      ]),
      ...(shown.length < failing.length ? [`  … and ${failing.length - shown.length} more`] : []),
    ];
  });
}

function diffLines({ diff }: ShownTrial, all: boolean): string[] {
  if (!diff) return [diff === null ? 'No diff was captured.' : 'Nothing was changed.'];
  const lines = quoted(diff).split('\n');
  const shown = all ? lines : lines.slice(0, SHOWN.diffLines).map((line) => abridge(line, 400));
  const rest = lines.length - shown.length;
  return ['Diff', ...shown, ...(rest > 0 ? [`  … and ${plural(rest, 'more line')}`] : [])];
}

function eventLines(event: Exclude<TranscriptEvent, { type: 'usage' }>, limit: number): string[] {
  const said = (label: string, text: string) => [`  ${oneLine(label, 200)}`, quoted(abridge(text, limit), '      ')];
  if (event.type === 'prompt') return said(`Turn ${event.turn}, ${event.kind}:`, event.text);
  if (event.type === 'tool') return said(`Tool ${event.tool}:`, `${event.command}\n${event.output ?? ''}`);
  if (event.type === 'refusal') return said('Connection refused:', event.host);
  if (event.type === 'fault') return said(`Fault, ${event.reason}:`, event.text ?? '');
  return said(event.type === 'reply' ? 'Reply:' : 'Notice:', event.text);
}

function turnLines({ events }: ShownTrial, all: boolean): string[] {
  const said = events.filter((event) => event.type !== 'usage');
  const lastTurn = said.at(-1)?.turn ?? 0;
  const shown = all ? said : said.filter(({ turn }) => turn > lastTurn - SHOWN.turns).slice(-SHOWN.events);
  if (shown.length === 0) return [];
  const earlier = said.length - shown.length;
  return [
    earlier > 0 ? `Last turns, after ${plural(earlier, 'earlier event')}` : 'Turns',
    ...shown.flatMap((event) => eventLines(event, all ? Number.POSITIVE_INFINITY : SHOWN.characters)),
  ];
}

/** One trial for the terminal: its verdict, its failing tests, its diff and its last turns. */
export function trialText(root: string, shown: ShownTrial, all: boolean): string {
  const { trial, notes } = shown;
  const evidence = trial.dir === null ? [] : [`All evidence is in ${oneLine(join(root, trial.dir))}.`];
  return paragraphs([
    verdictLines(shown),
    checkLines(shown, all),
    diffLines(shown, all),
    turnLines(shown, all),
    [...notes.map((note) => oneLine(note)), ...evidence],
  ]);
}
