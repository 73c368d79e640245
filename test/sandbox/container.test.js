import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasCli, runScripts } from '../support/clis.js';
import { containersUnder, hasPodman, testImage } from '../support/image.js';
import { FIX, fairtrial, makeStudy, run, scripted, start, until } from '../support/study.js';

const inImage = (options) => ({ image: testImage(options), runtime: 'podman' });
const check = (spec, options) => fairtrial(['run', makeStudy(spec, options).file, '--check']);

describe.skipIf(!hasPodman())('a study with an image', () => {
  test("has the image's toolchain and not this machine's, has services, and records the image's digests", async () => {
    const isolation = inImage();
    const tools =
      '[ "$(only-in-image)" = "from the image" ] && [ "$TOOLCHAIN $HOME" = "1 /trial/home" ] && ! command -v du';
    const server = `require("http").createServer((_, out) => out.end("up")).listen(process.env.TRIAL_PORT)`;
    const { outcomes, results, read, evidence, trial } = await run({
      isolation,
      setup: tools,
      services: {
        web: {
          run: `node -e '${server}'`,
          ready: { http: 'http://127.0.0.1:$TRIAL_PORT/' },
          harvest: 'echo kept > "$TRIAL_OUT/log"',
        },
      },
      arms: { fixer: scripted(`${tools} && ${FIX}`) },
      checks: { acceptance: { run: `${tools} > /dev/null && sh "$@"`, format: 'tap' } },
    });
    expect(outcomes).toEqual({ fixer: 'passed' });
    expect([trial().proof.held, trial().flags, evidence('fixer', 'out/log')]).toEqual([true, [], 'kept\n']);
    const [{ Id, Digest }] = JSON.parse(execFileSync('podman', ['image', 'inspect', isolation.image]));
    expect(results.run.sittings[0].toolchain).toMatchObject({
      sandbox: expect.stringMatching(/^podman \d/),
      image: { name: isolation.image, id: `sha256:${Id}`, digest: Digest },
    });
    expect(read('report.md')).toContain(Digest);
  });

  test.each([
    [
      'is not there',
      () => ({ image: 'localhost/fairtrial-no-such-image:1', runtime: 'podman' }),
      /podman pull localhost/,
    ],
    ['lacks git', () => inImage({ without: 'git' }), /lacks git/],
  ])('does not run if the image %s, even where a sandbox is only preferred', async (_how, isolation, words) => {
    const { code, stderr } = await check({ isolation: { ...isolation(), sandbox: 'preferred' } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(words)]);
    expect(stderr).toMatch(/study\.yaml:\d+:\d+ +The study runs in a container/);
  });

  test("looks for a step's programs in the image", async () => {
    const step = `export default { name: 'own', stage: 'grade', prerequisites: { programs: ['only-in-image', 'du'] }, run: () => ({ status: 'ok' }) };`;
    const spec = { isolation: inImage(), graders: [{ name: 'own', uses: './step.mjs' }] };
    const { code, stderr } = await check(spec, { files: { 'step.mjs': step } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("needs du, which is not on the image's PATH")]);
    expect(stderr).not.toContain('only-in-image');
  });

  test('leaves no container after SIGKILL of the engine, even if the relay cannot end it', async () => {
    const study = makeStudy({
      isolation: inImage(),
      arms: { stopper: scripted('kill -STOP $PPID; touch stopped; sleep 600') },
    });
    const work = join(study.dir, 'work');
    const { child, done } = start(['run', study.file, '--root', study.root], { env: { FAIRTRIAL_WORK: work } });
    const attempts = () => (existsSync(join(work, 'attempts')) ? readdirSync(join(work, 'attempts')) : []);
    await until(() => attempts().some((name) => existsSync(join(work, 'attempts', name, 'workspace/stopped'))));
    expect(containersUnder(work)).toHaveLength(1);
    child.kill('SIGKILL');
    await done;
    await until(() => containersUnder(work).length === 0);
  });

  test.each(['claude', 'codex'].filter(hasCli))("runs this machine's %s, against a scripted server", async (name) => {
    const { outcomes, trial } = await runScripts(
      name,
      { fixer: [{ shell: `only-in-image && ${FIX}` }, { text: 'Done.' }] },
      { isolation: inImage() },
    );
    expect(outcomes, trial().detail).toEqual({ fixer: 'passed' });
  });

  test.skipIf(!hasCli('claude'))("prefers the image's own CLI", async () => {
    const isolation = inImage({ scripts: { claude: 'echo "the image has it" >&2; exit 1' } });
    const { trial } = await runScripts('claude', { fixer: [{ text: 'Done.' }] }, { isolation });
    expect(trial().detail).toContain('the image has it');
  });
});
