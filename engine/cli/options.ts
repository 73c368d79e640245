import { type Command, InvalidArgumentError } from 'commander';

/** For an option that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function wholeNumber(value: string): number {
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new InvalidArgumentError('It must be a whole number, from 1.');
  return Number(value);
}

/** Adds a command with `--json` and examples in its help. */
export function addCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  const lines = examples.map((example) => `  fairtrial ${example}`).join('\n');
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print one JSON value on stdout')
    .addHelpText('after', `\nExamples:\n${lines}`);
}

export const withSet = (command: Command): Command =>
  command.option('--set <key=value>', 'override a key of the study (repeatable)', repeated);

export const withJobs = (command: Command): Command =>
  command.option('-j, --jobs <n>', 'how many trials run at a time', wholeNumber);

export const withRoot = (command: Command): Command =>
  command.option('--root <dir>', 'a new or empty folder for the evidence (default: runs/NAME-TIME)');

export const withTrials = (command: Command): Command =>
  command
    .option('--cell <id>', 'only trials of this cell')
    .option('--arm <name>', 'only trials of this arm')
    .option('--repeat <n>', 'only this repeat', wholeNumber);

export const withAuthor = (command: Command): Command =>
  command.option('--author <name>', 'the name to record (default: your user name)');

export const withQueue = (command: Command): Command =>
  command
    .option('--queue <url>', 'hand trials to the workers of this Redis server')
    .option('--store <url>', 'the S3-compatible bucket that carries their files')
    .option('--patience <seconds>', 'how long a worker or a server may be silent (default: 60)', wholeNumber);
