import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { lastWords } from '../../base/text.js';
import type { ResourceLimits } from '../../spec/types.js';
import { kernelCap } from '../limits.js';
import { findProgram } from '../programs.js';
import { ENGINE } from '../relay-protocol.js';
import type { Unusable } from '../sandbox.js';

const RUNTIMES = ['podman', 'docker'] as const;
export type RuntimeName = (typeof RUNTIMES)[number];

/** An image that was started once, and found to have all that a session needs. */
export interface Image {
  runtime: RuntimeName;
  /** The runtime's program, and its version. */
  program: string;
  version: string;
  name: string;
  /** The digest of the image's configuration and layers. Every container starts from it, wherever the name moves. */
  id: string;
  /** The digest by which a registry knows the image, if it has one. */
  digest: string | null;
  /** The variables that the image gives every command. */
  env: Record<string, string>;
  /** The user and group that commands run as. */
  user: { uid: number; gid: number };
  /** The Node that runs the relay: the image's own, or else the engine's. */
  node: string;
  shell: string;
  /** Where the image's PATH finds each of its programs. */
  programs: Map<string, string>;
  /** The runtime's arguments that start any container of this image, up to the session's own. */
  run: string[];
  /** The runtime's arguments with which the kernel caps a limited session. */
  caps: string[];
}

const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
/** These name folders that tools write to. The image is read-only, so they fall back to the session's home. */
const WRITABLE_FOLDERS = /^(HOME|TMPDIR|XDG_\w+_HOME|CARGO_HOME|GOPATH|MAVEN_CONFIG|GRADLE_USER_HOME)$/;
const NEEDED = ['git', 'mkfifo'];
const OLDEST_NODE = 18;

/** Takes the image's PATH. Prints `program FILE` for all that it finds, and `node FILE` for a Node that is new enough. Then it prints the kernel's caps. */
const INSPECTION = `
PATH=$1; IFS=:
for folder in $PATH; do for file in "$folder"/*; do [ -f "$file" ] && [ -x "$file" ] && echo "program $file"; done; done
for node in $(command -v node) ${ENGINE.node}; do
  version=$("$node" --version 2> /dev/null) && version=\${version#v} && [ "\${version%%.*}" -ge ${OLDEST_NODE} ] &&
    echo "node $node" && break
done
cd /sys/fs/cgroup && for file in pids.max memory.max pids/pids.max memory/memory.limit_in_bytes; do
  read value < $file && echo "cap $value"
done 2> /dev/null
exit 0`;

/** Runs the runtime's program. It rejects with the program's last words. */
export const callRuntime = (program: string, args: string[]): Promise<string> =>
  promisify(execFile)(program, args, { timeout: 120_000, maxBuffer: 1 << 24 }).then(
    ({ stdout }) => stdout,
    ({ stderr, message }) => Promise.reject(new Error(lastWords(stderr || message))),
  );

/** The value is a line of CSV, so any path can be quoted. */
export function bind(from: string, at: string, access: 'read' | 'write'): string[] {
  const fields = ['type=bind', `source=${from}`, `target=${at}`, ...(access === 'read' ? ['readonly'] : [])];
  return ['--mount', fields.map((field) => `"${field.replaceAll('"', '""')}"`).join(',')];
}

/** podman asks for very high limits by default, which a nested machine refuses. A container gets the engine's instead. */
function inheritedUlimits(): string[] {
  const limits = readFileSync('/proc/self/limits', 'utf8');
  const own = (name: string) => Number(new RegExp(`^Max ${name} +(\\d+)`, 'm').exec(limits)?.[1] ?? 1 << 20);
  const processes = Math.min(own('processes'), Number(readFileSync('/proc/sys/kernel/pid_max', 'utf8')));
  return [`--ulimit=nofile=${own('open files')}`, `--ulimit=nproc=${processes}`];
}

const capsFor = ({ memory, processes }: ResourceLimits): string[] => [
  ...(memory === undefined ? [] : ['--memory', '--memory-swap'].map((flag) => `${flag}=${kernelCap.memory(memory)}`)),
  ...(processes === undefined ? [] : [`--pids-limit=${kernelCap.processes(processes)}`]),
];

/** Commands run as the user who owns the engine's files, so that each can read and remove what the other wrote. */
function userFor(runtime: RuntimeName, isRootless: boolean) {
  const own = { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
  // Rootless Docker shows that user as root.
  const user = isRootless && runtime === 'docker' ? { uid: 0, gid: 0 } : own;
  const mapping = isRootless && runtime === 'podman' ? ['--userns=keep-id'] : [];
  return { user, flags: [...mapping, `--user=${user.uid}:${user.gid}`] };
}

interface Inspected {
  Id: string;
  RepoDigests?: string[];
  Config?: { Env?: string[] };
}

function environmentOf({ Config }: Inspected): Record<string, string> {
  const pairs = (Config?.Env ?? []).map((entry) => entry.split(/=(.*)/s) as [string, string?]);
  const kept = pairs.flatMap(([name, value = '']) => (WRITABLE_FOLDERS.test(name) ? [] : [[name, value]]));
  return { PATH: SYSTEM_PATH, ...Object.fromEntries(kept) };
}

/** `hasImage` says that this runtime works and holds the image, so that no other runtime need be tried. */
type Failure = Unusable & { hasImage?: boolean };

async function openWith(
  runtime: RuntimeName,
  program: string,
  name: string,
  limits: ResourceLimits,
): Promise<Image | Failure> {
  const call = (...args: string[]) => callRuntime(program, args);
  const facts = {
    podman: '{{.Version.Version}} rootless={{.Host.Security.Rootless}}',
    docker: '{{.ServerVersion}} {{.SecurityOptions}}',
  };
  const [info, inspected] = await Promise.allSettled([
    call('info', '--format', facts[runtime]),
    call('image', 'inspect', name),
  ]);
  const version = info.status === 'fulfilled' ? /^\d\S*/.exec(info.value)?.[0] : undefined;
  if (info.status === 'rejected' || version === undefined) {
    const words = info.status === 'rejected' ? info.reason.message : 'it has no server';
    const remedy = runtime === 'docker' ? 'Start Docker' : 'Make "podman info" work (on macOS, "podman machine start")';
    return { why: `${runtime} does not answer (${words})`, remedy };
  }
  if (inspected.status === 'rejected') {
    return { why: `${runtime} does not have the image ${name}`, remedy: `Build it, or run "${runtime} pull ${name}"` };
  }

  const [found]: [Inspected] = JSON.parse(inspected.value);
  const id = found.Id.replace(/^(sha256:)?/, 'sha256:');
  const env = environmentOf(found);
  const onLinux = process.platform === 'linux';
  const { user, flags } = userFor(runtime, /rootless(?!=false)/.test(info.value));
  const run = [
    ['run', '--rm', '--pull=never', '--log-driver=none', '--no-healthcheck', '--entrypoint=/bin/sh', ...flags],
    ['--read-only', '--cap-drop=ALL', '--security-opt=no-new-privileges', '--security-opt=label=disable'],
    runtime === 'podman' ? ['--http-proxy=false', '--image-volume=ignore', ...(onLinux ? inheritedUlimits() : [])] : [],
    onLinux ? bind(process.execPath, ENGINE.node, 'read') : [],
  ].flat();

  // crun, podman's first choice, refuses machines that mix both versions of cgroups. Not every machine can apply caps.
  const starts = [run, ...(runtime === 'podman' && onLinux && findProgram('runc') ? [['--runtime=runc', ...run]] : [])];
  const wanted = capsFor(limits);
  let words = '';
  for (const caps of wanted.length > 0 ? [wanted, []] : [[]]) {
    for (const start of starts) {
      try {
        const report = await call(...start, ...caps, '--network=none', id, '-c', INSPECTION, 'sh', env.PATH ?? '');
        const files = [...report.matchAll(/^program (.*)/gm)].map(([, file]) => file as string);
        const programs = new Map(files.reverse().map((file) => [basename(file), file]));
        const lacking = NEEDED.filter((needed) => !programs.has(needed));
        const node = /^node (.*)/m.exec(report)?.[1];
        if (node === undefined) lacking.push(`Node ${OLDEST_NODE} or later`);
        if (node === undefined || lacking.length > 0) {
          return {
            why: `the image ${name} lacks ${lacking.join(' and ')}`,
            remedy: 'Add that to the image',
            hasImage: true,
          };
        }
        // An agent CLI from this machine may need Node too.
        if (!programs.has('node')) {
          env.PATH += `:${dirname(node)}`;
          programs.set('node', node);
        }
        const shell = programs.get('bash') ?? '/bin/sh';
        // A runtime that may not use cgroups only warns of the caps that it ignores.
        const areApplied = caps.every((flag) => report.includes(`cap ${flag.split('=')[1]}\n`));
        const digest = found.RepoDigests?.[0]?.split('@')[1] ?? null;
        return {
          runtime,
          program,
          version,
          name,
          id,
          digest,
          env,
          user,
          node,
          shell,
          programs,
          run: start,
          caps: areApplied ? caps : [],
        };
      } catch (error) {
        words ||= (error as Error).message;
      }
    }
  }
  const remedy = `Make "${runtime} run --rm --entrypoint /bin/sh ${name} -c true" work`;
  return { why: `${runtime} cannot start the image ${name} (${words})`, remedy, hasImage: true };
}

/** Finds the runtime that has the image, and starts a real container. It never pulls. */
export async function openImage(
  name: string,
  chosen: RuntimeName | undefined,
  limits: ResourceLimits,
): Promise<Image | Unusable> {
  const runtimes = chosen ? [chosen] : RUNTIMES;
  const failures: Failure[] = [];
  for (const runtime of runtimes) {
    const program = findProgram(runtime);
    const found = program && (await openWith(runtime, program, name, limits));
    if (!found) continue;
    if (!('why' in found) || found.hasImage) return found;
    failures.push(found);
  }
  const why = chosen ? `${chosen} is not on PATH` : 'neither podman nor docker is on PATH';
  const telling = failures.find((failure) => failure.why.includes('does not have')) ?? failures[0];
  return telling ?? { why, remedy: `Install ${runtimes.join(' or ')}` };
}
