import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function setup() {
  const work = realpathSync(mkdtempSync(join(tmpdir(), 'ft-test-')));
  // Extra certificates treble the start-up of every Node process, and only the registry needs them.
  const { NODE_EXTRA_CA_CERTS } = process.env;
  delete process.env.NODE_EXTRA_CA_CERTS;
  process.env.FAIRTRIAL_TEST_ONLINE = JSON.stringify({ NODE_EXTRA_CA_CERTS, FAIRTRIAL_WORK: work });
  return () => rmSync(work, { recursive: true, force: true });
}
