import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../../base/digest.js';
import { randomName } from '../../base/scratch.js';
import type { Spec } from '../../spec/types.js';
import { CERTIFICATE_VARIABLES, COMMON_ENVIRONMENT, fromHost } from '../environment.js';
import { accountFiles } from '../etc.js';
import { exitOf } from '../launcher.js';
import { pathFolders } from '../programs.js';
import { ENGINE } from '../relay-protocol.js';
import { type Backend, type Sandbox, type StartOptions, sessionOpener, type Unusable } from '../sandbox.js';
import { View } from '../view.js';
import { bind, type Image, openImage } from './image.js';
import { ContainerLauncher, removalArguments } from './launcher.js';

const labelOf = (dir: string): string => `fairtrial.session=${sha256(dir).slice(0, 24)}`;

/** Waits until its input ends, and then removes the containers that have the label. */
const REMOVER = `read _; program=$1; label=$2; shift 2
found=$("$program" ps --all --quiet --filter "label=$label") && [ -n "$found" ] && "$program" "$@" $found`;

/**
 * Returns a function that removes the containers with this label. They are also removed if the engine is killed first. A
 * container would end then by itself, unless something inside has stopped its relay.
 */
function startRemover(image: Image, label: string): () => Promise<void> {
  const args = ['-c', REMOVER, 'sh', image.program, label, ...removalArguments(image)];
  const child = spawn('/bin/sh', args, { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  const exited = exitOf(child).catch(() => {});
  child.unref();
  return async () => {
    child.ref();
    child.stdin.on('error', () => {}).end();
    await exited;
  };
}

/** The user's certificate files get paths of their own, since the image may have other files at theirs. */
function certificates() {
  const named = Object.entries(fromHost(CERTIFICATE_VARIABLES));
  // A folder of certificates is mostly links, which would lead nowhere.
  const files = named.filter(([name, path]) => name !== 'SSL_CERT_DIR' && existsSync(path));
  const sources = [...new Set(files.map(([, path]) => realpathSync(path)))];
  const seen = (source: string) => `/trial/engine/certificates/${sources.indexOf(source)}.pem`;
  return {
    env: Object.fromEntries(files.map(([name, path]) => [name, seen(realpathSync(path))])),
    mounts: sources.flatMap((source) => bind(source, seen(source), 'read')),
  };
}

function start(image: Image, options: StartOptions): Sandbox {
  const installations = pathFolders(image.env.PATH).map((folder) =>
    dirname(folder) === '/' ? folder : dirname(folder),
  );
  const view = new View(options.hidden, installations);
  const trusted = certificates();
  mkdirSync(options.dir, { recursive: true });
  const accounts = Object.entries(accountFiles(image.user)).flatMap(([name, text]) => {
    writeFileSync(join(options.dir, name), text);
    return bind(join(options.dir, name), `/etc/${name}`, 'read');
  });
  const runLabel = `fairtrial.run=${randomName()}`;
  const removeAll = startRemover(image, runLabel);
  const containers = { image, view, labelOf, shared: [`--label=${runLabel}`, ...accounts, ...trusted.mounts] };
  // Claude Code refuses to work unasked as root, unless it is told that it is confined.
  const asRoot = image.user.uid === 0 && { IS_SANDBOX: '1' };
  const PATH = `${image.env.PATH}:${ENGINE.programs}`;
  const env = { ...COMMON_ENVIRONMENT, SHELL: image.shell, ...asRoot, ...image.env, PATH, ...trusted.env };
  return {
    isolates: true,
    view,
    open: sessionOpener(
      options,
      { isolates: true, env, imagePrograms: image.programs },
      (plan) => new ContainerLauncher(containers, plan),
    ),
    canOverlay: async () => false,
    endLeftovers: (dir) => startRemover(image, labelOf(dir))(),
    close: removeAll,
  };
}

export async function findContainers({ isolation, limits }: Spec, name: string): Promise<Backend | Unusable> {
  const image = await openImage(name, isolation.runtime, limits);
  if ('why' in image) return image;
  const { runtime, version, id, digest } = image;
  return {
    isolates: true,
    version: `${runtime} ${version}, image ${id.slice(0, 'sha256:'.length + 12)}`,
    image: { name, id, digest },
    capsProcesses: image.caps.length > 0,
    findProgram: (program) => image.programs.get(program) ?? null,
    start: (options) => start(image, options),
  };
}
