import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { chooseBackend } from '../../engine/sandbox/backends.js';
import { findProgram } from '../../engine/sandbox/programs.js';
import { tempDir } from '../support/files.js';
import { hasSandbox, works } from '../support/programs.js';
import { openSession, startSandbox } from '../support/sessions.js';

const CACHE = process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache');
const MISE = findProgram('mise', `${process.env.PATH}:${CACHE}/fairtrial-test-mise/bin`) ?? 'mise';
const script = (line) => `#!/bin/sh\n${line}\n`;

afterEach(() => vi.unstubAllEnvs());

/** Makes these files and links the user's home, with `bins` on PATH. */
function useHome(files, links, bins) {
  const home = tempDir({ 'private.txt': 'private', ...files });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(home, link)), { recursive: true });
    symlinkSync(target.replace('~', home), join(home, link));
  }
  execFileSync('chmod', ['-R', 'u+x', home]);
  for (const name of ['XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME', 'XDG_STATE_HOME'])
    vi.stubEnv(name, undefined);
  vi.stubEnv('HOME', home);
  vi.stubEnv('PATH', [...bins.map((bin) => join(home, bin)), '/usr/bin', '/bin'].join(':'));
  return home;
}

async function outputOf(command) {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.close());
  const { stdout, stderr } = await (await openSession(sandbox)).exec(command);
  return stdout + stderr;
}

describe.skipIf(!hasSandbox())('a sandbox', () => {
  test('runs a tool as pipx and uv install it, with a Python that lies elsewhere in the home', async () => {
    const venv = '.local/share/pipx/venvs/tool';
    const home = useHome(
      {
        [`${venv}/pyvenv.cfg`]: '',
        [`${venv}/lib/name`]: 'tool\n',
        [`${venv}/bin/tool`]: script(
          'bin=$(dirname "$(readlink "$0")"); cat $bin/../lib/name $bin/../../../shared/name; $bin/python',
        ),
        '.local/share/pipx/shared/name': 'pip\n',
        '.local/share/pipx/logs/private.txt': 'private',
        '.local/share/uv/python/3.12.1/bin/python3': script('cat "$(dirname "$(readlink -f "$0")")/../lib/name"'),
        '.local/share/uv/python/3.12.1/lib/name': 'python\n',
      },
      {
        '.local/bin/tool': `~/${venv}/bin/tool`,
        '.local/bin/broken': '~/gone',
        '.local/bin/loop': 'loop',
        '.local/bin/folder': '~',
        [`${venv}/bin/python`]: 'python3',
        [`${venv}/bin/python3`]: '~/.local/share/uv/python/3.12/bin/python3',
        '.local/share/uv/python/3.12': '3.12.1',
      },
      ['.local/bin'],
    );
    expect(await outputOf(`tool; find ${home} -name private.txt`)).toBe('tool\npip\npython\n');
  });

  test('runs a tool as pnpm 12 installs it, and shows no more of the store', async () => {
    const pnpm = '.local/share/pnpm';
    const home = useHome(
      {
        [`${pnpm}/bin/tool`]: script('exec "$(dirname "$0")/../global/v11/1/node_modules/tool/cli"'),
        [`${pnpm}/store/v11/links/tool/cli`]: script('echo ran'),
        [`${pnpm}/store/v11/files/private.txt`]: 'private',
      },
      { [`${pnpm}/global/v11/1/node_modules/tool`]: '../../../../store/v11/links/tool' },
      [`${pnpm}/bin`],
    );
    expect(await outputOf(`tool; find ${home} -name private.txt`)).toBe('ran\n');
  });

  test.skipIf(!works('mise', [MISE, '--help']))(
    "runs mise's shims at the project's version, or else the user's",
    async () => {
      const mise = '.local/share/mise';
      useHome(
        {
          [`${mise}/installs/ruby/3.1.0/bin/ruby`]: script('echo old'),
          [`${mise}/installs/ruby/3.3.0/bin/ruby`]: script('echo "new$SECRET"'),
          '.config/mise/config.toml': '[tools]\nruby = "3.3.0"\n[env]\nSECRET = "private"\n',
        },
        { '.local/bin/mise': MISE, [`${mise}/shims/ruby`]: '~/.local/bin/mise' },
        [`${mise}/shims`, '.local/bin'],
      );
      const project = `printf '[tools]\\nruby = "3.1.0"\\n[env]\\nA = "b"\\n' > mise.toml`;
      expect(await outputOf(`ruby; ${project}; ruby`)).toBe('new\nold\n');
    },
  );

  test('shows the certificates that a variable names, wherever in /etc they lie', async () => {
    // Any two files that a sandbox does not otherwise get will do.
    vi.stubEnv('SSL_CERT_FILE', '/etc/shells');
    vi.stubEnv('SSL_CERT_DIR', '/etc/skel');
    const expected = ['/etc/shells', '/etc/skel/.bashrc'].map((file) => readFileSync(file, 'utf8')).join('');
    expect(await outputOf('cat $SSL_CERT_FILE $SSL_CERT_DIR/.bashrc; [ ! -e /etc/shadow ] || echo shadow')).toBe(
      expected,
    );
  });
});

test.skipIf(process.platform !== 'linux')(
  'inside a container, the remedy for a missing sandbox is how to start that container',
  async () => {
    useHome({ 'bin/bwrap': script('echo "bwrap: No permissions to create new namespace" >&2; exit 1') }, {}, ['bin']);
    vi.stubEnv('container', 'podman');
    const { problems } = await chooseBackend({ isolation: { sandbox: 'required' }, limits: {} });
    expect(problems).toMatchObject([{ remedy: expect.stringContaining('--security-opt seccomp=unconfined') }]);
  },
);
