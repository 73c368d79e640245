import { escapePattern } from '../base/redactor.js';
import type { Baseline } from '../git/baseline.js';
import type { Changes } from '../git/listing.js';
import { matcher } from '../git/protect.js';
import { toRaw, toText } from '../git/raw-path.js';
import { AGENT_NAMES, isRealCli } from '../spec/agents.js';
import type { Spec } from '../spec/types.js';

/** It is a word in any language, so code that used a name as one still parses. */
export const MASK = 'withheld';

/** What agent CLIs keep in a repository. That one of these changed would tell which CLI was at work. */
const AGENTS_OWN = [
  '**/.{claude,codex,gemini,opencode}',
  '**/{AGENTS,CLAUDE,CLAUDE.local,GEMINI}.md',
  'opencode.json{,c}',
];

/** Anything shorter is a variable's name more often than an arm's. */
const SHORTEST = 3;

const patternOf = (names: string[]): RegExp => {
  const longestFirst = names.toSorted((a, b) => b.length - a.length).map((name) => escapePattern(toRaw(name)));
  return new RegExp(`(?<![a-z\\d])(?:${longestFirst.join('|')})(?![a-z\\d])`, 'gi');
};

const holds = (text: string, name: string): boolean => patternOf([name]).test(text);

/** The names of all arms that the work mentions, unless they are the task's or the project's own words. */
async function tellingNames(spec: Spec, baseline: Baseline, work: string, task: string): Promise<string[]> {
  const mentioned = (names: (string | undefined)[]) =>
    [...new Set(names)].filter(
      (name): name is string =>
        name !== undefined && name.length >= SHORTEST && holds(work, name) && !holds(task, name),
    );
  const arms = Object.values(spec.arms);
  const models = mentioned(arms.flatMap((arm) => [arm.model, arm.label, isRealCli(arm) ? arm.agent : undefined]));
  // A recorded arm does not say which CLI did its work.
  const names = mentioned([...Object.keys(spec.arms), ...AGENT_NAMES.filter((agent) => isRealCli({ agent }))]);
  // An arm may be called `new` or `default`.
  const base = names.length > 0 ? await baseline.filesAfter(null, () => true) : [];
  return [...models, ...names.filter((name) => !base.some(({ content }) => holds(content.toString('latin1'), name)))];
}

/** A trial's work as a judge may see it: without the arm's own records, and with no arm's or model's name. */
export async function blindChanges(spec: Spec, baseline: Baseline, full: Buffer, task: string): Promise<Changes> {
  const isHidden = matcher([...AGENTS_OWN, ...(spec.scoring?.hide ?? [])]);
  const records = new Set(Object.values(spec.collect));
  const shown = [...(await baseline.changesIn(full))].filter(
    ([path]) => !isHidden(toText(path)) && !records.has(toText(path)),
  );
  const textOf = (content: Buffer | undefined) => (content?.includes(0) === false ? content.toString('latin1') : null);
  const work = shown.map(([path, file]) => `${path}\n${textOf(file?.content) ?? ''}`).join('\n');
  const names = await tellingNames(spec, baseline, work, toRaw(task));
  if (names.length === 0) return new Map(shown);

  const pattern = patternOf(names);
  const changes: Changes = new Map();
  for (const [path, file] of shown) {
    const text = textOf(file?.content);
    let place = baseline.has(path) ? path : path.replace(pattern, MASK);
    while (changes.has(place)) place += '_';
    changes.set(
      place,
      file && text !== null ? { ...file, content: Buffer.from(text.replace(pattern, MASK), 'latin1') } : file,
    );
  }
  return changes;
}
