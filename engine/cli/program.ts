import { Command } from 'commander';
import { engineVersion } from '../base/package.js';
import { addCorrectionCommands } from './commands/correct.js';
import { addFollowCommands } from './commands/follow.js';
import { addMineCommand } from './commands/mine.js';
import { addRecordCommands } from './commands/record.js';
import { addRunCommands } from './commands/run.js';
import { addStudyCommands } from './commands/study.js';
import { printExactly } from './output.js';

const AFTERWORD = `
Examples:
  fairtrial demo                           a whole study, with no key
  fairtrial mine ../service --out study --agent codex --agent claude
  fairtrial run study/study.yaml --check   what is missing, and what it may cost
  fairtrial run study/study.yaml -j 4      run it

A study is a YAML file of tasks (cells) and of agents to compare (arms). A trial
is one arm on one cell. A root is the folder with one run's evidence.

Exit codes:
  0  done, whatever the arms scored    2  bad usage or an invalid study
  1  the answer is no                  3  incomplete, and resumable`;

export function buildProgram(): Command {
  const program = new Command('fairtrial')
    .description('Controlled studies of coding agents on your own repository.')
    .version(engineVersion())
    .exitOverride()
    .configureOutput({ writeOut: printExactly })
    // Every command has options, so saying so on each line only pushes the descriptions aside.
    .configureHelp({ subcommandTerm: (command) => `${command.name()} ${command.usage()}`.replace(' [options]', '') })
    .showHelpAfterError('Add --help to see the options.')
    .addHelpText('after', AFTERWORD);
  addMineCommand(program.commandsGroup('Write a study:'));
  addStudyCommands(program);
  addRunCommands(program.commandsGroup('Run it:'));
  addFollowCommands(program);
  addRecordCommands(program.commandsGroup('Read or correct a run:'));
  addCorrectionCommands(program);
  program.helpCommand('help [command]', "show a command's flags and examples");
  return program;
}
