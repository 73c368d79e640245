import { readFileSync } from 'node:fs';
import { Document, isMap, parse } from 'yaml';
import { sha256 } from '../../base/digest.js';
import { canonical } from '../../base/json.js';
import { packageFile } from '../../base/package.js';
import { invalid, messageOf } from '../../base/refusal.js';
import { oneLine } from '../../base/text.js';
import { STUDY, studyText } from '../study-folder.js';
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
  if (/^(?:cells|inputs|repo|setup|prepare|extends|gates)\b|^checks(?:\.acceptance(?:\.run|\.format)?)?$/.test(key)) {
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

function mostCommon<T>(values: T[]): T | undefined {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(canonical(value), (counts.get(canonical(value)) ?? 0) + 1);
  return values.find((value) => counts.get(canonical(value)) === Math.max(...counts.values()));
}

const promptFile = ({ candidate }: Draft): string => `prompts/${candidate.id}.md`;
const checkOf = ({ suite, runner }: Draft) => ({ run: suite.run, format: runner.format });
const unless = <T>(shared: T, own: T): T | undefined => (canonical(shared) === canonical(own) ? undefined : own);

const COMMENTS = {
  arms: ` The controls cost nothing: oracle must pass every cell, and noop none. Add the agents to compare.`,
  cells: ` Each passed the gates when it was mined. After editing a prompt, run "fairtrial pin ${STUDY}".`,
};
const EXAMPLE_ARMS = `  # codex: { agent: codex, model: gpt-5.6-terra, effort: medium }
  # claude: { agent: claude, model: sonnet }
  # my-agent: { agent: command, run: my-agent --headless }    # gets the prompt on stdin
`;

/** The files of a study of these cells. What most cells share is written once, at the top. */
export function studyFiles({ name, repo, settings }: Frame, drafts: Draft[]): Record<string, string> {
  const inputs: Record<string, string> = {};
  for (const file of drafts.flatMap(({ runner }) => runner.inputs ?? [])) {
    inputs[file] = readFileSync(packageFile('templates', 'mine', file), 'utf8');
  }
  for (const draft of drafts) {
    inputs[promptFile(draft)] = [draft.prompt.text, ...(draft.install.hint ? [`${draft.install.hint}\n`] : [])].join(
      '\n',
    );
  }
  const setup = mostCommon(drafts.map(({ install }) => install.setup));
  const prepare = mostCommon(drafts.map(({ install }) => install.prepare));
  const acceptance = mostCommon(drafts.map(checkOf));
  const cells = drafts.map((draft) => {
    const { candidate, suite, install, tags } = draft;
    const check = unless(acceptance, checkOf(draft));
    return {
      ...{ id: candidate.id, base: candidate.base, oracle: candidate.oracle, prompt: { file: promptFile(draft) } },
      ...{ tests: suite.tests, fixtures: suite.fixtures ?? undefined, tags },
      ...{ setup: unless(setup, install.setup), prepare: unless(prepare, install.prepare) },
      checks: check && { acceptance: check },
    };
  });
  const study = {
    ...{ version: 1, name, question: `Which agent can make the changes that were made to ${name}?`, repo },
    arms: { oracle: { agent: 'oracle' }, noop: { agent: 'noop' } },
    repeats: 1,
    ...{ setup: setup ?? undefined, prepare: prepare ?? undefined, checks: { acceptance }, cells },
    inputs: Object.fromEntries(Object.entries(inputs).map(([path, text]) => [path, sha256(text)])),
  };
  const document = new Document(study, { aliasDuplicateObjects: false });
  for (const [path, value] of settings) {
    try {
      document.setIn(path, document.createNode(value));
    } catch {
      throw invalid(`--set ${path.join('.')} leads into a value that has no keys.`, 'Set the whole value instead.');
    }
  }
  return { ...inputs, [STUDY]: layOut(document, drafts) };
}

function layOut(document: Document, drafts: Draft[]): string {
  const isLong = (key: unknown) => ['cells', 'inputs'].includes(String(key));
  // What a user edits comes before the long lists.
  if (isMap(document.contents)) document.contents.items.sort((a, b) => Number(isLong(a.key)) - Number(isLong(b.key)));
  for (const [index, { candidate, prompt }] of drafts.entries()) {
    const lines = [`${candidate.date.slice(0, 10)} ${candidate.subject}`, ...prompt.notes];
    const commentBefore = lines.map((line) => ` ${oneLine(line, 200)}`).join('\n');
    Object.assign(document.getIn(['cells', index], true) as object, { commentBefore, spaceBefore: index > 0 });
  }
  return studyText(document, COMMENTS).replace(/^ {2}noop: .*\n/m, (line) => line + EXAMPLE_ARMS);
}
