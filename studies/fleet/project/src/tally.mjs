import { readFileSync } from 'node:fs';
import { commands } from './commands.mjs';
import { parseTurns } from './turns.mjs';

const name = process.argv[2];
if (Object.hasOwn(commands, name)) console.log(commands[name](parseTurns(readFileSync(0, 'utf8'))));
else {
  console.error(`Usage: tally ${Object.keys(commands).join('|')} < LOG`);
  process.exitCode = 2;
}
