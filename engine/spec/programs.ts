import type { Path } from './finding.js';
import { JUDGE_ROLES } from './scoring.js';
import type { Seat, Service, Spec, StepUse } from './types.js';

/* Which programs a study's commands start, as far as reading them can tell. */

const WORD = String.raw`(?:'[^']*'|"(?:\\.|[^"\\])*"|\\[^\n]|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|\x60[^\x60]*\x60|[^\s'"\\;&|()<>])+`;
const TOKEN = new RegExp(
  String.raw`#.*|\\\n|(<<)|(?:\d*[<>]+[&|]?|&>>?) *${WORD}|(\(\)|&&|\|\||[;&|()\n])|(${WORD})`,
  'g',
);

/** Words that stand before the program. */
const PREFIX = /^(?:\w+=.*|-.*|\d+[smh]?|if|then|elif|else|while|until|do|!|\{|env|exec|time|timeout|nohup|nice)$/s;
/** After one of these, reading cannot tell what runs, or where programs are looked for. */
const UNCERTAIN = /^(?:PATH\+?=.*|\.|source|eval|alias|case|function|command|which|type|hash)$/s;
const BUILT_IN = new Set(
  `: [ [[ } break cd continue done echo exit export false fi for getopts kill local printf pwd read readonly return set
  shift test times trap true ulimit umask unset wait`.split(/\s+/),
);
const GIVES_UP = new Set([':', 'true', 'exit', 'echo', 'printf', '{']);

/** The bare names and absolute paths that a script starts. One that has a fallback, as in `a || b`, is left out. */
export function programsIn(script: string): string[] {
  const commands: { words: string[]; after: string }[] = [{ words: [], after: '' }];
  for (const [, hereDocument, separator, word] of script.matchAll(TOKEN)) {
    if (hereDocument) break;
    if (separator) commands.push({ words: [], after: separator });
    else if (word) commands.at(-1)?.words.push(word);
  }
  const functions = commands.flatMap(({ words }, index) => (commands[index + 1]?.after === '()' ? words : []));
  const programs = new Set<string>();
  for (const [index, { words, after }] of commands.entries()) {
    const start = words.findIndex((word) => !PREFIX.test(word));
    const leading = start < 0 || words[start] === 'export' ? words : words.slice(0, start + 1);
    if (leading.some((word) => UNCERTAIN.test(word))) break;
    const next = commands[index + 1];
    if (after === '||' || (next?.after === '||' && !GIVES_UP.has(next.words[0] ?? ''))) continue;
    // An option of `env` or `timeout` may take a value, which would pass for the program.
    if (words[start - 1]?.startsWith('-')) continue;
    const program = words[start]?.replace(/^(['"])(.*)\1$/, '$2') ?? '';
    const isPlain = /^(?:\/[\w./+@-]+|[\w+@][\w.+@-]*)$/.test(program);
    if (isPlain && !BUILT_IN.has(program) && !functions.includes(program)) programs.add(program);
  }
  return [...programs];
}

/** A shell command of a study. */
export interface StudyCommand {
  path: Path;
  run: string;
  /** Its own variables, over the study's. */
  env?: Record<string, string>;
}

const commandAt = (path: Path, run: unknown, env?: StudyCommand['env']): StudyCommand[] =>
  typeof run === 'string' ? [{ path, run, env }] : [];

const ofSeat = (seat: Seat | null | undefined, path: Path) => commandAt([...path, 'run'], seat?.run, seat?.env);

const ofServices = (services: Record<string, Service>, path: Path) =>
  Object.entries(services).flatMap(([name, { run, env, ready, harvest }]) => [
    ...commandAt([...path, name, 'run'], run, env),
    ...commandAt([...path, name, 'ready', 'run'], Object(ready).run, env),
    ...commandAt([...path, name, 'harvest'], harvest, env),
  ]);

/** A step's own `run`, and that of each of its seats or probes. */
const ofSteps = (steps: StepUse[], path: Path) =>
  steps.flatMap(({ with: options }, index) => [
    ...commandAt([...path, index, 'run'], options.run),
    ...['seats', 'probes'].flatMap((key) =>
      Object.entries<Seat>(Object(options[key])).flatMap(([name, seat]) =>
        ofSeat(seat, [...path, index, 'with', key, name]),
      ),
    ),
  ]);

/** The commands that a run of these cells and arms may start. */
export function commandsOf(spec: Spec, chosen: { cells: string[]; arms: string[] }): StudyCommand[] {
  const ofCells = spec.cells.flatMap((cell, index) => {
    const at = ['cells', index];
    if (!chosen.cells.includes(cell.id)) return [];
    return [
      ...commandAt([...at, 'repo', 'run'], Object(cell.repo).run),
      ...commandAt([...at, 'install', 'run'], cell.install?.run),
      ...commandAt([...at, 'setup'], cell.setup),
      ...commandAt([...at, 'prepare'], cell.prepare),
      ...Object.entries(cell.checks).flatMap(([name, { run, setup, env, services }]) => [
        ...commandAt([...at, 'checks', name, 'setup'], setup, env),
        ...commandAt([...at, 'checks', name, 'run'], run, env),
        ...ofServices(services, [...at, 'checks', name, 'services']),
      ]),
      ...ofSteps(cell.phases ?? [], [...at, 'phases']),
    ];
  });
  return [
    ...ofCells,
    ...chosen.arms.flatMap((name) => ofSeat(spec.arms[name], ['arms', name])),
    ...ofServices(spec.services, ['services']),
    ...(['gates', 'phases', 'graders'] as const).flatMap((list) => ofSteps(spec[list], [list])),
    ...Object.entries(spec.metrics ?? {}).flatMap(([name, metric]) => commandAt(['metrics', name, 'run'], metric.run)),
    ...JUDGE_ROLES.flatMap((role) => ofSeat(spec.scoring?.judges[role], ['scoring', 'judges', role])),
  ];
}
