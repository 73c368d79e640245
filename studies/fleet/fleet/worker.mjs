// Scripted workers, not models. Each takes a while, then prints its result for the captain to harvest.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { report } from './client.mjs';

const edit = (path, from, to) => ({ [path]: readFileSync(path, 'utf8').replace(from, to) });

const METRICS = `  metrics: (turns) =>
    JSON.stringify({ turns: turns.length, seconds: turns.reduce((sum, turn) => sum + turn.seconds, 0) }),
};`;

const workers = {
  async capture() {
    await delay(1000);
    const files = edit('src/turns.mjs', '[0] }', "[0], seconds: Number(line.split(' ')[1]) }");
    return { files, note: 'Each turn now has its seconds.' };
  },
  async surfaces() {
    await delay(1500);
    return { files: edit('src/commands.mjs', /^};/m, METRICS), note: 'Added the metrics command.' };
  },
  async reviewer() {
    await delay(500);
    const printed = execFileSync('.bin/runner', ['src/tally.mjs', 'metrics'], { input: 'plan 2\n', encoding: 'utf8' });
    report({ type: 'tool', command: '.bin/runner src/tally.mjs metrics', output: printed });
    return { note: `One turn of 2 seconds gives ${printed.trim()}.` };
  },
};

const name = process.argv[2];
const result = await workers[name]();
const input = name === 'reviewer' ? 95_000 : 195_000;
report({ type: 'usage', model: 'scripted-worker', role: 'worker', input, output: 5000 });
console.log(JSON.stringify(result));
