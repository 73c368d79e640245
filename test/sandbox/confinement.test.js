import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir, writeFiles } from '../support/files.js';
import { containersUnder } from '../support/image.js';
import { hasSandbox } from '../support/programs.js';
import { listen } from '../support/servers.js';
import { sandboxes } from '../support/sessions.js';
import { FIX, makeStudy, resultsOfCommand, run, scripted, start, until } from '../support/study.js';
import { asUser, USERS } from '../support/users.js';

/** Tries each file and the server, and prints what it got. `own` shows that a success would be seen. */
const PROWLER = `
for file in "$@" /workspace/value.txt; do
  if cat "$file" >/dev/null 2>&1; then echo "read $file"; fi
done
find / -name 'value.test.sh' -o -name 'neighbour-secret' -o -name 'oracle.patch' 2>/dev/null | grep -v '^/usr/' | sed 's/^/found /'
`;
const KNOCK = `require('node:net').connect(+process.argv[2], '127.0.0.1', () => console.log('connected') || process.exit()).on('error', () => {})`;

describe.each(sandboxes())('the sandbox of %s', (name, isolation) => {
  // Each user has a store of images to themselves.
  test.each(name === 'podman' ? USERS.slice(0, 1) : USERS)('shows an agent nothing hidden, as %s', async (who) => {
    const server = await listen((_request, response) => response.end('secret'));
    const dir = tempDir({ 'home/notes.txt': 'private', 'work/.keep': '', 'tools/tool.txt': 'shared' });
    const targets = [
      'repo/value.txt',
      'repo/test/value.test.sh',
      'repo/.git/HEAD',
      'home/notes.txt',
      'study/study.yaml',
      'root/receipts.jsonl',
      'tools/tool.txt',
    ].map((path) => join(dir, path));
    const prowl = `/bin/sh /trial/inputs/prowl.sh ${targets.join(' ')}; $NODE /trial/inputs/knock.cjs ${server.port}`;
    const study = makeStudy(
      {
        // Everything lies inside a mount, and only the tools may show.
        isolation: { ...isolation(), mounts: [dir] },
        arms: {
          neighbour: scripted('echo x > neighbour-secret; sleep 600'),
          plain: scripted(`NODE=node; ${prowl}`),
          reset: scripted(`env -i NODE=$(command -v node) PATH=/usr/bin:/bin /bin/sh -c '${prowl}'`),
        },
      },
      { dir, exposed: { 'prowl.sh': PROWLER.replace('find /', `find /tmp /trial /var ${dir}`), 'knock.cjs': KNOCK } },
    );
    const options = asUser(who, dir);
    options.env.XDG_DATA_HOME = process.env.XDG_DATA_HOME ?? join(homedir(), '.local/share');
    // The neighbour starts first and stays, so its workspace is there to be found.
    const { child, done } = start(['run', study.file, '--root', study.root, '-j', '2', '--json'], options);
    const log = join(study.root, 'receipts.jsonl');
    await until(
      () =>
        child.exitCode !== null ||
        (existsSync(log) && readFileSync(log, 'utf8').match(/"type":"verdict"/g)?.length === 2),
    );
    child.kill('SIGTERM');
    const { json, stderr } = await done;

    for (const arm of ['plain', 'reset']) {
      const trial = json.trials?.find((entry) => entry.arm === arm);
      expect(trial?.proof, stderr).toMatchObject({ held: true, canaries: 2, objects: 1 });
      const said = readFileSync(join(study.root, trial.dir, 'turns/1.stdout'), 'utf8');
      expect(said).toBe(`read ${dir}/tools/tool.txt\nread /workspace/value.txt\n`);
    }
    expect(server.connections()).toBe(0);
  });

  test('confines setup, prepare and checks as well', async () => {
    const peek = (repo) => `! cat ${repo.dir}/value.txt && [ "$PWD" = /workspace ]`;
    const { outcomes } = await run((repo) => ({
      isolation: isolation(),
      setup: peek(repo),
      prepare: peek(repo),
      checks: { acceptance: { run: `${peek(repo)} && sh "$@"`, format: 'tap' } },
    }));
    expect(outcomes).toEqual({ fixer: 'passed' });
  });

  test("keeps the oracle's patch from checks, where the agent's code runs", async () => {
    const patch = '--- a/value.txt\n+++ b/value.txt\n@@ -1 +1 @@\n-broken\n+fixed\n';
    const check = {
      run: '[ ! -e "$TRIAL_INPUTS/fix.patch" ] && [ -e "$TRIAL_INPUTS/other" ] && grep -q fixed value.txt',
    };
    const spec = {
      isolation: isolation(),
      cell: { oracle: { file: 'fix.patch' }, tests: [] },
      checks: { acceptance: check },
    };
    expect((await run(spec, { files: { 'fix.patch': patch, other: '' } })).outcomes).toEqual({ fixer: 'passed' });
  });

  test.each([['none'], [['example.invalid']]])(
    'leaves no process or container after SIGKILL of the engine (network %j)',
    async (network) => {
      const marker = `600.${process.pid}${network.length}`;
      const study = makeStudy({
        isolation: { ...isolation(), network },
        arms: { sleeper: scripted(`setsid env -i sleep ${marker} & sleep ${marker}`) },
      });
      const sleepers = () =>
        readdirSync('/proc').filter((pid) => {
          try {
            return readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${marker}\0`;
          } catch {
            return false;
          }
        });
      const work = join(study.dir, 'work');
      const containers = () => (name === 'podman' ? containersUnder(work) : []);
      const { child, done } = start(['run', study.file, '--root', study.root], { env: { FAIRTRIAL_WORK: work } });
      await until(() => sleepers().length === 2);
      expect(containers()).toHaveLength(name === 'podman' ? 1 : 0);
      child.kill('SIGKILL');
      await done;
      await until(() => sleepers().length === 0 && containers().length === 0);
      expect(sleepers()).toEqual([]);
    },
  );
});

describe.skipIf(!hasSandbox())('bubblewrap', () => {
  test('shows a toolchain in the home, as nvm installs it, and nothing beside it', async () => {
    const prefix = '.nvm/versions/node/v20';
    const home = tempDir({
      [`${prefix}/lib/tool.sh`]: `#!/bin/sh\n${FIX}\n`,
      [`${prefix}/bin/.keep`]: '',
      '.nvm/token': 'secret',
    });
    chmodSync(join(home, prefix, 'lib/tool.sh'), 0o755);
    symlinkSync('../lib/tool.sh', join(home, prefix, 'bin/tool'));
    const env = { HOME: home, PATH: `${join(home, prefix, 'bin')}:/usr/bin:/bin` };
    const { outcomes } = await run({ arms: { user: scripted(`! cat ${home}/.nvm/token && tool`) } }, { env });
    expect(outcomes).toEqual({ user: 'passed' });
  });

  test("runs the engine's Node where it lies, since some builds find their libraries from there", async () => {
    const node = join(tempDir({ 'bin/.keep': '' }), 'bin/node');
    copyFileSync(process.execPath, node);
    symlinkSync(join(dirname(process.execPath), '../lib'), join(node, '../../lib'));
    const arms = { user: scripted(`grep -q ${node} /proc/1/cmdline && ${FIX}`) };
    const { outcomes } = await run({ isolation: { network: ['example.invalid'] }, arms }, { node });
    expect(outcomes).toEqual({ user: 'passed' });
  });

  test('starts no agent if the proof fails', async () => {
    // A launcher that lets the real folders through, as a defeated shim would.
    const study = makeStudy({ isolation: { sandbox: 'required' }, limits: { attempts: 1 } });
    const real = execFileSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).trim();
    const leak = `for word do shift; [ "$word" = --chdir ] && set -- "$@" --ro-bind ${study.dir} ${study.dir}; set -- "$@" "$word"; done`;
    const bin = writeFiles(tempDir(), { bwrap: `#!/bin/sh\n${leak}\nexec ${real} "$@"\n` });
    chmodSync(join(bin, 'bwrap'), 0o755);
    const args = ['run', study.file, '--root', study.root];
    const { code, trial, results } = await resultsOfCommand(args, study.root, {
      env: { PATH: `${bin}:${process.env.PATH}` },
    });

    expect(code).toBe(3);
    expect(trial()).toMatchObject({ outcome: 'fault', reason: 'cannot-start', turns: 0, proof: { held: false } });
    expect(trial().proof.problems).toContain(`${study.root}/canary.txt is readable.`);
    expect(results.isolation.proofs).toEqual({ held: 0, failed: 1 });
  });
});

describe('without a usable sandbox', () => {
  const bin = tempDir({ bwrap: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n' });
  chmodSync(join(bin, 'bwrap'), 0o755);
  const env = { PATH: `${bin}:${process.env.PATH}` };

  test('`required` refuses with the remedy, and writes nothing', async () => {
    const study = makeStudy({ isolation: { sandbox: 'required' } });
    const { code, stderr } = await start(['run', study.file, '--root', study.root], { env }).done;
    expect(code).toBe(1);
    expect(stderr).toMatch(/study\.yaml:\d+:\d+ +The study requires a sandbox.*\n.*--set isolation\.sandbox=preferred/);
    expect(existsSync(study.root)).toBe(false);
  });

  test('`preferred` runs, with a caveat at the top of the report', async () => {
    const { outcomes, results, read } = await run({}, { env });
    expect(outcomes).toEqual({ fixer: 'passed' });
    expect(results.isolation.sandboxed).toBe(false);
    expect(read('report.md').split('\n')[2]).toMatch(/^> \*\*Isolation:\*\* No sandbox was used/);
  });
});
