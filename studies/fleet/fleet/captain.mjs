// A scripted captain, not a model. With no argument this is its first turn; with one, that worker has settled.
import { writeFileSync } from 'node:fs';
import { call, report } from './client.mjs';

const style = process.env.CAPTAIN;
const settled = process.argv[2];
const dispatch = (name, role) => call('workers', { name, role, watch: style === 'watcher' });

// Its first turn is the arm's own. The service starts the later ones, and their usage counts all the same.
report({ type: 'usage', model: 'scripted-captain', role: 'lead', input: 900, output: 100 });

if (settled === undefined) {
  if (style !== 'talker') await Promise.all(['capture', 'surfaces'].map((name) => dispatch(name, 'implementer')));
  console.log('Two implementers are at work. The job is not finished.');
} else {
  const { files = {}, note } = await call('harvest', { name: settled });
  for (const [path, content] of Object.entries(files)) writeFileSync(path, content);
  console.log(`Harvested ${settled}: ${note}`);
  const workers = await call('workers');
  const implemented = workers.every(({ role, state }) => role === 'implementer' && state === 'done');
  if (implemented && (await call('results')).length === 0) await dispatch('reviewer', 'reviewer');
}
