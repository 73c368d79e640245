import { Argument, type Command } from 'commander';
import { STARTERS, type Starter } from '../../authoring/init-starters.js';
import { initStudy } from '../../index.js';
import { addCommand } from '../options.js';
import { answer, type JsonFlag, shortPath } from '../output.js';

async function init(kind: Starter, flags: JsonFlag & { out: string }): Promise<void> {
  const made = await initStudy(flags.out, kind);
  const study = shortPath(made.study);
  const lines = [
    `Wrote ${study}. It runs as it is, with a scripted agent on a sample repository:`,
    `  fairtrial run ${study}`,
    '',
    'To make it your own, fill in:',
    ...made.fillIn.map(({ line, text }) => `  ${study}:${line}  ${text}`),
    '',
    `Then: fairtrial pin ${study} && fairtrial run ${study} --check`,
  ];
  answer(flags, { ok: true, ...made }, lines.join('\n'));
}

export function addInitCommand(program: Command): void {
  const examples = Object.entries(STARTERS).map(
    ([kind, purpose]) => `${`init ${kind} --out study`.padEnd(31)}${purpose}`,
  );
  addCommand(program, 'init', 'write a starter study to fill in', examples)
    .addArgument(new Argument('[kind]', 'which starter').choices(Object.keys(STARTERS)).default('compare'))
    .option('--out <dir>', 'the folder for the study', '.')
    .action(init);
}
