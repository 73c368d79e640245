import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, measure } from './measure.js';
import { CHECK } from './repository.js';

/** Every trial makes another diff, so that no cache can stand in for the work. */
export const EDIT = 'echo "fixed $TRIAL_REPEAT" > value.txt';

const REPORT_MEMORY = `data:text/javascript,import{writeFileSync}from'node:fs';process.on('exit',()=>writeFileSync('memory.log',''+process.resourceUsage().maxRSS))`;

/** `first` is a command that the agent and the check start with. `more` is lines of YAML. */
export function writeStudy(dir, repo, repeats, { cells = 0, first = '', more = '' } = {}) {
  const suffixes = cells > 0 ? Array.from({ length: cells }, (_, index) => `-${index}`) : [''];
  const cell = (n) =>
    `  - { id: value${n}, base: ${n ? `base${n}` : 'main'}, oracle: oracle${n}, tests: [${CHECK}], prompt: Fix the value. }`;
  const text = `version: 1
name: bench
repo: ${JSON.stringify(repo)}
cells:
${suffixes.map(cell).join('\n')}
arms:
  scripted: { agent: command, run: '${first}${EDIT}' }
repeats: ${repeats}
checks:
  acceptance: { run: '${first}sh "$@"', format: tap }
${more}`;
  writeFileSync(join(dir, 'study.yaml'), text);
  return join(dir, 'study.yaml');
}

function countIn(folder) {
  try {
    return readdirSync(folder).length;
  } catch {
    return 0;
  }
}

/** A whole run, from start-up to its reports. It counts only if every trial passed in a sandbox. */
export async function runStudy(dir, repo, repeats, { jobs = 2, ...study } = {}) {
  const argv = ['run', writeStudy(dir, repo, repeats, study), '--root', 'root', '-j', String(jobs)];
  let workspaces = 0;
  const look = () => (workspaces = Math.max(workspaces, countIn(join(dir, 'work/attempts'))));
  const timer = setInterval(look, 100);
  const time = await measure(dir, [process.execPath, '--import', REPORT_MEMORY, CLI, ...argv]).finally(() =>
    clearInterval(timer),
  );
  const { arms, isolation } = JSON.parse(readFileSync(join(dir, 'root/results.json'), 'utf8'));
  const trials = repeats * (study.cells ?? 1);
  if (arms.scripted.passed !== trials || !isolation.sandboxed) throw new Error(`Not every trial passed: see ${dir}.`);
  if (countIn(join(dir, 'work/attempts')) + countIn(join(dir, 'work/benches')) > 0) {
    throw new Error(`The run left folders behind in ${dir}/work.`);
  }
  rmSync(join(dir, 'root'), { recursive: true });
  return { ...time, workspaces, megabytes: (Number(readFileSync(join(dir, 'memory.log'), 'utf8')) * 1024) / 1e6 };
}
