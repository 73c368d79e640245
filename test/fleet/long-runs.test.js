import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Redactor } from '../../engine/base/redactor.js';
import { tempDir } from '../support/files.js';
import { startSandbox } from '../support/sessions.js';

test('a session with services can be probed without end, since finished commands leave nothing open', async () => {
  const dir = tempDir();
  const sandbox = await startSandbox({ sandbox: 'none' });
  const options = { dir: join(dir, 'session'), inputs: dir, network: 'none', mounts: [], env: {}, linger: true };
  const session = await sandbox.open(options);
  await session.exec('true');
  const before = readdirSync('/dev/fd').length;
  for (let probe = 0; probe < 50; probe += 1) expect((await session.exec('echo []')).stdout).toBe('[]\n');
  expect(readdirSync('/dev/fd').length - before).toBeLessThan(10);
  await session.close();
});

test("a stream loses nothing when another attempt's token is forgotten in its middle", async () => {
  const redactor = new Redactor();
  const stream = redactor.stream();
  const first = await redactor.during('abcdef', async () => stream.push(Buffer.from('abcdef abc')));
  expect(`${first}${stream.push(Buffer.from(' on'))}${stream.end()}`).toBe('[redacted] abc on');
  expect(redactor.secrets).toEqual([]);
});
