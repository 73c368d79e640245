import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ArmOptions } from '../authoring/arm-options.js';
import type { WrittenArms } from '../authoring/write-arms.js';
import { listOf } from '../base/text.js';
import { repeated } from './options.js';
import { shortPath } from './output.js';

/* The flags with which `mine` and `init` say what to compare. */

export type ArmFlags = Omit<ArmOptions, 'agents' | 'skills'> & { agent?: string[]; skill?: string[] };

function budget(value: string): { cost: number } {
  const cost = Number(value.replace(/^\$/, ''));
  if (!(cost > 0 && Number.isFinite(cost))) throw new InvalidArgumentError('Write US dollars above 0, such as 50.');
  return { cost };
}

export const withArmFlags = (command: Command): Command =>
  command
    .option(
      '--agent <agent>',
      "an agent to compare: CLI, CLI:MODEL or a YAML map of an arm's keys (repeatable; the first is the baseline)",
      repeated,
    )
    .option('--instructions <file>', 'an instruction file to compare, for one --agent (repeatable)', repeated)
    .option('--skill <dir>', 'a skill to compare, for one --agent (repeatable)', repeated)
    .option('--margin <share>', 'accept a pass rate up to this much lower, such as 10% (default: it must be higher)')
    .addOption(new Option('--saves <what>', 'what must also be lower').choices(['cost', 'tokens', 'seconds']))
    .option('--budget <dollars>', 'start no new trial once a run has cost this', budget);

export const armOptionsOf = <T extends ArmFlags>({ agent, skill, ...rest }: T) => ({
  ...rest,
  agents: agent,
  skills: skill,
});

export function describeArms({ arms, question, earlierStudy }: WrittenArms): string[] {
  return [
    ...(arms.length > 0 ? [question ? `It asks: ${question}` : `Agents: ${listOf(arms)}`] : []),
    ...(earlierStudy ? [`Its arms or its decision changed. The earlier file is now ${shortPath(earlierStudy)}.`] : []),
  ];
}
