import { readFileSync } from 'node:fs';
import { Document, isMap, isSeq, parse } from 'yaml';
import { sha256 } from '../../base/digest.js';
import { canonical } from '../../base/json.js';
import { packageFile } from '../../base/package.js';
import { invalid, messageOf } from '../../base/refusal.js';
import { shellWord } from '../../base/shell.js';
import { oneLine } from '../../base/text.js';
import { SCHEMA_LINE, STUDY, studyText } from '../study-folder.js';
import { GATES } from './measuring.js';
import type { Prompt } from './prompt.js';
import type { Install, Runner } from './runners/runner.js';
import type { Suite } from './suites.js';
import type { Candidate } from './types.js';

/** All that a cell is written from. */
export interface Draft {
  candidate: Candidate;
  runner: Runner;
  install: Install;
  suite: Suite;
  prompt: Prompt;
  tags: Record<string, string>;
  /** Some tests fail with the oracle too, so the runner's exit code does not tell whether a solution has failed. */
  hasRedTests?: boolean;
}

/** The keys that a study sets for all cells, and a cell for itself if it differs. */
export interface Commands {
  install: Install['shared'] | null;
  setup: string | null;
  prepare: string | null;
  acceptance: { run: string; format: string };
}

/** A cell as it is written. It is plain JSON, so that a search can be taken up again. */
export interface Entry {
  keys: { id: string } & Record<string, unknown>;
  commands: Commands;
  comment: string[];
  /** The inputs that it needs, by path. */
  files: Record<string, string>;
}

export interface Frame {
  name: string;
  repo: string;
  /** Keys of the study and their values, set last. */
  settings: [path: string[], value: unknown][];
}

export function parseSetting(setting: string): Frame['settings'][number] {
  const [, key, value = ''] = /^([\w-]+(?:\.[\w-]+)*)=(.*)$/s.exec(setting) ?? [];
  if (!key) throw invalid(`--set ${setting} is not key=value.`, 'Write it like --set isolation.history=base-only.');
  if (
    /^(?:cells|inputs|repo|install|setup|prepare|extends|gates)\b|^checks(?:\.acceptance(?:\.run|\.format)?)?$/.test(
      key,
    )
  ) {
    throw invalid(
      `--set cannot change ${key}, which mine decides.`,
      'See --test, --setup and --prepare, or edit the study afterwards.',
    );
  }
  try {
    return [key.split('.'), parse(value)];
  } catch (error) {
    throw invalid(`The value of --set ${key} is not YAML: ${oneLine(messageOf(error))}`, 'Put it in quotes.');
  }
}

export function withSettings(study: object, settings: Frame['settings']): Document {
  const document = new Document(study, { aliasDuplicateObjects: false });
  for (const [path, value] of settings) {
    try {
      document.setIn(path, document.createNode(value));
    } catch {
      throw invalid(`--set ${path.join('.')} leads into a value that has no keys.`, 'Set the whole value instead.');
    }
  }
  return document;
}

const TYPE_CHECK = 'type-check.cjs';

export function entryOf({ candidate, runner, install, suite, prompt, tags, hasRedTests }: Draft): Entry {
  const { id, base, oracle, date, subject } = candidate;
  const { typeChecks = [], format, inputs = [], inline = {} } = runner;
  const checksTypes = typeChecks.length > 0;
  const hints = [install.hint, checksTypes && "The project's type check must pass as well."].filter(Boolean);
  const file = `prompts/${id}.md`;
  const files = { [file]: [prompt.text, ...hints.map((hint) => `${hint}\n`)].join('\n') };
  for (const name of [...inputs, ...(checksTypes ? [TYPE_CHECK] : [])])
    files[name] = readFileSync(packageFile('templates', 'mine', name), 'utf8');
  for (const [path, text] of Object.entries(inline)) files[`hidden/${id}/${path}`] = text;
  const types = typeChecks.map(
    ({ folder, command }) =>
      `node "$TRIAL_INPUTS/${TYPE_CHECK}" ${format} ${shellWord(folder)} ${shellWord(command)} "$@" || code=1`,
  );
  const run = checksTypes
    ? [`(${suite.run})${hasRedTests ? '' : ' || exit'}`, 'code=$?', ...types, 'exit $code'].join('\n')
    : suite.run;
  return {
    keys: { id, base, oracle, prompt: { file }, tests: suite.tests, fixtures: suite.fixtures ?? undefined, tags },
    commands: {
      install: install.shared ?? null,
      setup: install.setup,
      prepare: install.prepare,
      acceptance: { run, format },
    },
    comment: [`${date.slice(0, 10)} ${subject}`, ...prompt.notes].map((line) => ` ${oneLine(line, 200)}`),
    files,
  };
}

/** What most cells share. It is written once, at the top. */
export function commonCommands(entries: Entry[]): Commands {
  const mostCommon = <K extends keyof Commands>(key: K) => {
    const texts = entries.map(({ commands }) => canonical(commands[key]));
    const counts = texts.map((text) => texts.filter((other) => other === text).length);
    return entries[counts.indexOf(Math.max(...counts))]?.commands[key] as Commands[K];
  };
  return {
    install: mostCommon('install'),
    setup: mostCommon('setup'),
    prepare: mostCommon('prepare'),
    acceptance: mostCommon('acceptance'),
  };
}

function cellOf({ keys, commands }: Entry, common: Commands): object {
  const own = (key: keyof Commands) =>
    canonical(commands[key]) === canonical(common[key]) ? undefined : commands[key];
  const acceptance = own('acceptance');
  return {
    ...keys,
    install: own('install'),
    setup: own('setup'),
    prepare: own('prepare'),
    checks: acceptance && { acceptance },
  };
}

export const filesOf = (entries: Entry[]): Record<string, string> =>
  Object.assign({}, ...entries.map(({ files }) => files));

const COMMENTS = {
  install: ' This runs once for each distinct content of the files under "key". Cells and runs share its result.',
  arms: ` The controls cost nothing: oracle must pass every cell, and noop none. Add the agents to compare.`,
  cells: ` Each passed the gates when it was mined. After editing a prompt, run "fairtrial pin ${STUDY}".`,
};
const EXAMPLE_ARMS = `  # codex: { agent: codex, model: gpt-5.6-terra, effort: medium }
  # claude: { agent: claude, model: sonnet }
  # my-agent: { agent: command, run: my-agent --headless }    # gets the prompt on stdin
`;

function layOut(document: Document, entries: Entry[]): string {
  for (const [index, { comment }] of entries.entries())
    Object.assign(document.getIn(['cells', index], true) as object, {
      commentBefore: comment.join('\n'),
      spaceBefore: index > 0,
    });
  return studyText(document, COMMENTS);
}

/** The text of a new study of these cells. `files` holds the text of each input. */
export function newStudy({ name, repo, settings }: Frame, entries: Entry[], files = filesOf(entries)): string {
  const common = commonCommands(entries);
  const { install, setup, prepare, acceptance } = common;
  const document = withSettings(
    {
      ...{ version: 1, name, question: `Which agent can make the changes that were made to ${name}?`, repo },
      arms: { oracle: { agent: 'oracle' }, noop: { agent: 'noop' } },
      repeats: 1,
      ...{ install: install ?? undefined, setup: setup ?? undefined, prepare: prepare ?? undefined },
      checks: { acceptance },
      gates: GATES.map((uses) => ({ uses })),
      cells: entries.map((entry) => cellOf(entry, common)),
      inputs: Object.fromEntries(Object.entries(files).map(([path, text]) => [path, sha256(text)])),
    },
    settings,
  );
  const isLong = (key: unknown) => ['cells', 'inputs'].includes(String(key));
  // What a user edits comes before the long lists.
  if (isMap(document.contents)) document.contents.items.sort((a, b) => Number(isLong(a.key)) - Number(isLong(b.key)));
  return `${SCHEMA_LINE}\n${layOut(document, entries).replace(/^ {2}noop: .*\n/m, (line) => line + EXAMPLE_ARMS)}`;
}

/** A study's text with more cells and inputs. All that was there stays as it was typed. */
export function extendedStudy(
  text: string,
  study: Document,
  entries: Entry[],
  common: Commands,
  files: Record<string, string>,
): string {
  const cells = entries.map((entry) => cellOf(entry, common));
  const pins = Object.entries(files)
    .filter(([path]) => !study.hasIn(['inputs', path]))
    .map(([path, content]) => [path, sha256(content)]);
  const additions = { cells, inputs: Object.fromEntries(pins) };
  const blocks = {
    cells: `\n${layOut(withSettings({ cells }, []), entries).replace(/^[\s\S]*?^cells:\n/m, '')}`,
    inputs: withSettings(additions.inputs, [])
      .toString({ lineWidth: 0 })
      .replace(/^(?=.)/gm, '  '),
  };
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const edits = (['cells', 'inputs'] as const).flatMap((key) => {
    const node = study.get(key, true);
    if (Object.keys(additions[key]).length === 0) return [];
    if (!(isSeq(node) || isMap(node)) || !node.range)
      throw invalid(
        `${STUDY} has no "${key}" of its own, so mine cannot add to it.`,
        `Put "${key}" back, or mine into another folder.`,
      );
    const [start, end] = node.range;
    if (node.flow) {
      const items = JSON.stringify(additions[key]).slice(1, -1);
      const isOpen = node.items.length === 0 || /,\s*$/.test(text.slice(start, end - 1));
      return { at: end - 1, added: `${isOpen ? '' : ', '}${items}` };
    }
    const indent = ' '.repeat(start - text.lastIndexOf('\n', start) - 1);
    const block = blocks[key].replace(/^ {2}/gm, indent).replaceAll('\n', lineEnd);
    const at = text[end - 1] === '\n' ? end : text.indexOf('\n', end) + 1;
    return at > 0 ? { at, added: block } : { at: text.length, added: lineEnd + block };
  });
  return edits
    .sort((a, b) => b.at - a.at)
    .reduce((result, { at, added }) => result.slice(0, at) + added + result.slice(at), text);
}
