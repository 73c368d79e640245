import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, parse as parsePath, resolve } from 'node:path';
import { parse, stringify } from 'yaml';
import { ADAPTERS, adapterOf } from '../adapters/registry.js';
import { canonical } from '../base/json.js';
import { invalid, messageOf, Refusal } from '../base/refusal.js';
import { choiceOf, oneLine } from '../base/text.js';
import { type AgentName, isRecorded } from '../spec/agents.js';
import { differingKeys } from '../spec/confounds.js';
import { digestInput } from '../spec/inputs.js';
import { readStudy } from '../spec/load.js';
import type { StepCatalog } from '../spec/steps.js';

/* Turns the flags that name what to compare into a study's keys. */

export interface ArmOptions {
  /** Each is `CLI`, `CLI:MODEL` or a YAML map of an arm's keys. The first is the baseline. */
  agents?: string[];
  /** Instruction files for the one agent. The first is the baseline, and one alone is compared with none. */
  instructions?: string[];
  /** Skill folders, likewise. */
  skills?: string[];
  /** Such as `10%`. With it the goal is `no-worse`, and without it `better`. */
  margin?: string;
  saves?: 'cost' | 'tokens' | 'seconds';
  budget?: { cost?: number; tokens?: number };
  set?: string[];
}

type Arm = Record<string, unknown>;

export interface ArmKeys {
  arms?: Record<string, Arm>;
  vary?: string[];
  decide?: { baseline: string; goal: 'better' | 'no-worse'; margin?: string; saves?: string };
  budget?: ArmOptions['budget'];
  /** The SHA-256 of each file or folder that the arms name. */
  inputs: Record<string, string>;
}

/** Gives the path by which the study names a file. */
type PathFor = (file: string) => string;

const CLIS = Object.keys(ADAPTERS);
const EXAMPLE = `"--agent codex:gpt-5.6-luna", or a map such as --agent '{ agent: codex, effort: high }'`;

function parseAgent(text: string): Arm {
  const [, agent = '', model] = /^(\w+)(?::(\S+))?$/.exec(text.trim()) ?? [];
  if (CLIS.includes(agent)) return model ? { agent, model } : { agent };
  if (!text.trim().startsWith('{'))
    throw invalid(
      `--agent ${oneLine(text, 80)} is not ${choiceOf(CLIS)}, or one of them with ":MODEL".`,
      `Write ${EXAMPLE}.`,
    );
  let arm: Arm;
  try {
    arm = parse(text, { prettyErrors: false });
  } catch (error) {
    throw invalid(`--agent is not a YAML map: ${oneLine(messageOf(error))}.`, `Write ${EXAMPLE}.`);
  }
  if (isRecorded(arm as { agent: AgentName }))
    throw invalid(`--agent needs an agent that runs, and ${arm.agent} does not.`, 'Add that arm to the study file.');
  return arm;
}

const varyingKeys = (arms: Arm[]): string[] => differingKeys(arms).filter((key) => key !== 'label');

/** Names that are safe for folders, and differ from each other and from those of the controls. */
function named(arms: [wanted: string, arm: Arm][]): Record<string, Arm> {
  const taken = new Set(['oracle', 'noop']);
  const entries = arms.map(([wanted, arm]) => {
    const stem =
      wanted
        .replace(/[^\w.+-]+/g, '-')
        .replace(/^[^a-z\d]+/i, '')
        .slice(0, 100) || 'arm';
    // A key that is a whole number would move to the front of its map.
    let name = /^\d+$/.test(stem) || stem in Object.prototype ? `arm-${stem}` : stem;
    for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${stem}-${number}`;
    taken.add(name.toLowerCase());
    return [name, arm];
  });
  return Object.fromEntries(entries);
}

/** An arm is named after its model, with the CLI or the effort where the model does not tell it apart. */
function agentArms(agents: Arm[]): Record<string, Arm> {
  return named(
    agents.map((arm) => {
      const stem = (other: Arm) => other.model ?? other.agent;
      const keys = varyingKeys(agents.filter((other) => stem(other) === stem(arm)));
      const words = [keys.includes('agent') && arm.agent, stem(arm), keys.includes('effort') && arm.effort];
      return [String(arm.label ?? words.filter(Boolean).join('-')), arm];
    }),
  );
}

/**
 * Puts `file` where the agent looks for instructions. The repository's own instruction files would hide it or add to
 * it, so they are removed, unless it imports them.
 */
function withInstructions(arm: Arm, file: string | null, pathFor: PathFor): Arm {
  const known = adapterOf(String(arm.agent))?.instructions ?? [];
  const names = known.filter((name) => !name.endsWith('/'));
  const target = names.find((name) => !name.includes('.override.')) ?? 'AGENTS.md';
  const text = file ? readFileSync(file, 'utf8') : '';
  const removed = names.filter((name) => !text.includes(`@${name}`) && !text.includes(`@./${name}`));
  const own = Object.fromEntries(removed.map((name) => [name, null]));
  return { ...arm, files: { ...own, ...(arm.files as object), [target]: file && { file: pathFor(file) } } };
}

const withSkill = (arm: Arm, folder: string | null, pathFor: PathFor): Arm =>
  folder ? { ...arm, skills: [...[arm.skills ?? []].flat(), { file: pathFor(folder) }] } : arm;

/** One arm for each of `paths`, named after it. One path alone is compared with an arm that lacks it. */
function armsFor(paths: string[], armWith: (path: string | null) => Arm): Record<string, Arm> {
  const stems = paths.map((path) => parsePath(resolve(path)).name);
  const arms = paths.map((path, index): [string, Arm] => {
    const stem = stems[index] ?? '';
    const isShared = stems.indexOf(stem) !== stems.lastIndexOf(stem);
    return [isShared ? `${basename(dirname(resolve(path)))}-${stem}` : stem, armWith(path)];
  });
  return named(paths.length === 1 ? [['without', armWith(null)], ...arms] : arms);
}

function digestsOf(flag: '--instructions' | '--skill', paths: string[]): [string, string][] {
  const seen = new Map<string, string>();
  return paths.map((path) => {
    let digest: string;
    try {
      digest = digestInput(resolve(path));
    } catch (error) {
      throw invalid(`${flag} ${path} cannot be read: ${messageOf(error)}.`, 'Check the path.');
    }
    if (flag === '--instructions' && !statSync(resolve(path)).isFile())
      throw invalid(
        `--instructions ${path} is a folder.`,
        'Name a file such as AGENTS.md, or use --skill for a skill.',
      );
    if (seen.has(digest))
      throw invalid(`${seen.get(digest)} and ${path} have the same content, so there is nothing to compare.`);
    seen.set(digest, path);
    return [path, digest];
  });
}

function refuseMisuse({ agents = [], instructions = [], skills = [], margin, saves, budget, set = [] }: ArmOptions) {
  const varied = [agents.length > 1, instructions.length > 0, skills.length > 0].filter(Boolean).length;
  if (varied > 1)
    throw invalid(
      'These flags change two things at once, so a result could not say which one mattered.',
      'Give several --agent flags, or one --agent with either --instructions or --skill.',
    );
  if (varied === 1 && agents.length === 0)
    throw invalid(`${skills.length > 0 ? '--skill' : '--instructions'} needs an agent to read it.`, `Add ${EXAMPLE}.`);
  if (varied === 0 && (margin ?? saves) != null)
    throw invalid(
      `${margin == null ? '--saves' : '--margin'} needs two things to compare.`,
      'Give --agent twice, or one --agent with --instructions or --skill.',
    );
  const owned = [...(agents.length > 0 ? ['arms', 'vary', 'decide'] : []), ...(budget ? ['budget'] : [])];
  const clash = set.find((setting) => owned.includes(setting.split(/[.=]/)[0] ?? ''));
  if (clash)
    throw invalid(
      `--set ${clash.split('=')[0]} changes a key that --agent or --budget writes.`,
      'Leave one of them out. You can edit the study file afterwards.',
    );
}

/** The keys that the flags ask for. `pathFor` gives the path by which the study names a file. */
export function armKeysOf(options: ArmOptions, pathFor: PathFor): ArmKeys {
  refuseMisuse(options);
  const [instructions, skills] = [options.instructions ?? [], options.skills ?? []];
  const { margin, saves, budget } = options;
  const agents = (options.agents ?? []).map(parseAgent);
  const digests = [...digestsOf('--instructions', instructions), ...digestsOf('--skill', skills)];
  const inputs = Object.fromEntries(digests.map(([path, digest]) => [pathFor(path), digest]));
  const [agent] = agents;
  if (!agent) return { budget, inputs };
  if (new Set(agents.map(({ label: _, ...arm }) => canonical(arm))).size < agents.length)
    throw invalid('Two --agent flags name the same agent, so there is nothing to compare.', 'Remove one of them.');

  let arms = agentArms(agents);
  if (instructions.length > 0) arms = armsFor(instructions, (file) => withInstructions(agent, file, pathFor));
  if (skills.length > 0) arms = armsFor(skills, (folder) => withSkill(agent, folder, pathFor));
  const [baseline = '', challenger] = Object.keys(arms);
  if (!challenger) return { arms, budget, inputs };
  const goal = margin == null ? 'better' : 'no-worse';
  return { arms, vary: varyingKeys(Object.values(arms)), decide: { baseline, goal, margin, saves }, budget, inputs };
}

/** Refuses flags that would make an invalid study, before any time is spent on finding its cells. */
export async function checkArmOptions(options: ArmOptions, catalog: StepCatalog): Promise<void> {
  const keys = armKeysOf(options, (file) => resolve(file));
  if (!keys.arms) return;
  const cells = [{ id: 'cell', base: 'HEAD', prompt: 'A task.' }];
  const draft = { version: 1, name: 'draft', repo: '.', cells, checks: { acceptance: { run: 'true' } }, ...keys };
  const { problems } = await readStudy('.', { catalog }, stringify(draft, { aliasDuplicateObjects: false }));
  if (problems.length > 0)
    throw new Refusal(
      'invalid',
      problems.map(({ message, remedy }) => ({ message, remedy })),
    );
}
