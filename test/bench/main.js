import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, release, tmpdir, type } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { ROWS } from './rows.js';

const program = new Command('npm run bench --').description('Measures the engine against its targets.');
const whole = (text) =>
  /^[1-9]\d*$/.test(text) ? Number(text) : program.error(`${text} is not a whole number, from 1.`);
const flags = program
  .addOption(new Option('--rows <names...>', 'only these').choices(Object.keys(ROWS)).default(Object.keys(ROWS)))
  .option('--trials <n>', 'trials on the small repository; the scale row also runs ten times that', whole, 1000)
  .option('--large-trials <n>', 'trials on the large repository', whole, 20)
  .option('--history-mb <n>', 'about how much history the large repository has', whole, 150)
  .option('--runs <n>', 'measure each side so often, and take the median', whole, 1)
  .option('--promptfoo', 'compare with promptfoo too, installing it under the temp folder (about 2 GB)')
  .parse()
  .opts();

const seconds = (value) => (value < 1 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(1)} s`);
// `times` counts in hundredths of a second.
const time = ({ wall, cpu }) => (cpu < 1 ? seconds(wall) : `${seconds(wall)} (CPU ${seconds(cpu)})`);
const figure = (side) => (side.bytes ? `${(side.bytes / 1e6).toFixed(1)} MB` : time(side));
const line = (cells) => console.log(`| ${cells.join(' | ')} |`);
const version = (name) => /\d[\d.]+/.exec(execFileSync(name, ['--version'], { encoding: 'utf8' }))[0];

const tools = `Node ${process.versions.node}, git ${version('git')}, bubblewrap ${version('bwrap')}`;
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${type()} ${release()}`;
console.log(`${machine}, ${tools}. Load average at the start: ${loadavg()[0].toFixed(1)}.\n`);
line(['Work', 'fairtrial', 'Against', 'Its figure', 'Ratio', 'Target']);
line(Array(6).fill('---'));
for (const name of flags.rows) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'fairtrial-bench-')));
  for (const { work, ours, against, theirs, target } of await ROWS[name](dir, flags)) {
    const ratio = ours.bytes ? ours.bytes / theirs.bytes : ours.wall / theirs.wall;
    const verdict = target ? `${target.text}: ${target.holds(ratio) ? 'met' : '**missed**'}` : 'none';
    line([work, figure(ours), against, figure(theirs), `${ratio.toFixed(ratio < 0.2 ? 3 : 2)}×`, verdict]);
  }
  rmSync(dir, { recursive: true });
}
