import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { tempDir } from '../support/files.js';
import { CLI } from '../support/study.js';

export const MARKER = 'planted-marker';

const SKILL = `---\nname: ${MARKER}\ndescription: ${MARKER}\n---\n`;
const inEach = (paths, content) => Object.fromEntries(paths.map((path) => [path, content]));

/** What each CLI would pick up from a home, or from a folder above its workspace. */
export const PLANTED = {
  ...inEach(['AGENTS.md', 'CLAUDE.md', 'CLAUDE.local.md', 'GEMINI.md', '.claude/rules/rule.md'], MARKER),
  ...inEach(['.codex/AGENTS.md', '.claude/CLAUDE.md', '.gemini/GEMINI.md', '.config/opencode/AGENTS.md'], MARKER),
  ...inEach(
    ['.agents', '.claude', '.codex', '.gemini'].map((folder) => `${folder}/skills/${MARKER}/SKILL.md`),
    SKILL,
  ),
  '.codex/config.toml': `developer_instructions = "${MARKER}"\n`,
};

export const filesHolding = (dir, text) =>
  readdirSync(dir, { recursive: true }).filter(
    (path) => statSync(join(dir, path)).isFile() && readFileSync(join(dir, path)).includes(text),
  );

/** Runs fairtrial on the host's files, as an ordinary user, with no network but one port of the host's loopback. */
export async function offline(port, args, env, flags = []) {
  const socket = join(tempDir(), 'server');
  const bridge = createServer((inner) => {
    const outer = connect(port, '127.0.0.1').on('error', () => inner.destroy());
    inner
      .on('error', () => outer.destroy())
      .pipe(outer)
      .pipe(inner);
  });
  await once(bridge.listen(socket), 'listening');
  const listener = `socat TCP-LISTEN:${port},bind=127.0.0.1,fork UNIX-CONNECT:${socket} 2>/dev/null &
    "$@"; status=$?; kill $!; exit $status`;
  const box = '--unshare-user --unshare-net --uid 1000 --gid 1000 --die-with-parent --bind / / --dev /dev'.split(' ');
  const command = ['sh', '-c', listener, 'sh', process.execPath, CLI, ...args];
  const ended = await promisify(execFile)('bwrap', [...box, ...flags, ...command], { env }).catch((error) => error);
  bridge.close();
  return JSON.parse(ended.stdout);
}
