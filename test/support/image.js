import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram } from '../../engine/sandbox/programs.js';
import { tempDir } from './files.js';
import { works } from './programs.js';

const PROGRAMS = [
  'sh bash git mkfifo env cat sleep grep sed find ls sort head tail wc id readlink',
  'mkdir rm mv cp touch chmod dd setsid seq true false',
].flatMap((line) => line.split(' '));
/** Agent CLIs need these parts of the C library too. */
const LIBRARIES = ['librt.so.1', 'libdl.so.2', 'libpthread.so.0', 'libutil.so.1'];
const OWN_FILES = {
  'opt/toolchain/bin/only-in-image': '#!/bin/sh\necho "from the image"\n',
  'root/.bashrc': '',
  'etc/hosts': '',
};

export const hasPodman = () => works('podman', ['podman', 'info']);

/** A file, and every link and linked folder on the way to it. */
function withLinks(path) {
  const parts = path.split('/').map((_, index, all) => all.slice(0, index + 1).join('/'));
  const links = parts.filter((part) => part && lstatSync(part).isSymbolicLink());
  const targets = links.map((link) => execFileSync('readlink', [link], { encoding: 'utf8' }).trim());
  const next = links.map((link, index) => {
    const target = targets[index].startsWith('/') ? targets[index] : join(realpathSync(dirname(link)), targets[index]);
    return target + path.slice(link.length);
  })[0];
  return next ? [join(realpathSync(dirname(links[0])), links[0].split('/').at(-1)), ...withLinks(next)] : [path];
}

/**
 * The name of a small image, made of this machine's own programs and kept in podman's store. It has no Node, and its PATH
 * has one program that this machine lacks. `without` leaves a program out, and `scripts` adds some.
 */
export function testImage({ without, scripts = {} } = {}) {
  const recipe = createHash('sha256').update(JSON.stringify([PROGRAMS, LIBRARIES, OWN_FILES, without, scripts]));
  const name = `localhost/fairtrial-test:${recipe.digest('hex').slice(0, 12)}`;
  if (spawnSync('podman', ['image', 'exists', name]).status === 0) return name;
  const programs = PROGRAMS.filter((program) => program !== without).map((program) =>
    findProgram(program, '/bin:/usr/bin'),
  );
  const linked = spawnSync('ldd', [...programs, process.execPath], { encoding: 'utf8' }).stdout;
  const libraries = [...linked.matchAll(/(\/\S+) \(0x/g)].map(([, path]) => path);
  const libc = dirname(libraries.find((path) => path.includes('/libc.so')));
  const files = new Set(
    [...programs, ...libraries, ...LIBRARIES.map((library) => join(libc, library))]
      .filter(existsSync)
      .flatMap(withLinks),
  );
  const own = tempDir(OWN_FILES);
  for (const [script, line] of Object.entries(scripts))
    writeFileSync(join(own, 'opt/toolchain/bin', script), `#!/bin/sh\n${line}\n`);
  execFileSync('chmod', ['-R', 'a+rx', own]);
  const archive = join(tempDir(), 'image.tar');
  const names = [...files].map((path) => path.slice(1));
  execFileSync('tar', ['-cf', archive, '-C', own, '.', '--no-recursion', '-C', '/', ...names]);
  const changes = ['ENV PATH=/opt/toolchain/bin:/usr/bin:/bin', 'ENV TOOLCHAIN=1', 'ENV HOME=/root'];
  execFileSync('podman', ['import', '--quiet', ...changes.flatMap((change) => ['--change', change]), archive, name], {
    stdio: 'pipe',
  });
  return name;
}

/** The containers that the sessions in or under `dir` have now. */
export function containersUnder(dir) {
  const ids = execFileSync('podman', ['ps', '--all', '--quiet', '--filter', 'label=fairtrial.run'], {
    encoding: 'utf8',
  });
  const mountsOf = (id) => spawnSync('podman', ['inspect', '--format', '{{.Mounts}}', id], { encoding: 'utf8' }).stdout;
  return ids.split('\n').filter((id) => id && mountsOf(id).includes(dir));
}
