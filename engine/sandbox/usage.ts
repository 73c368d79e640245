import { readdir, readFile, statfs } from 'node:fs/promises';

/** What the processes of one sandbox use. */
export interface Usage {
  /** Bytes. */
  memory: number;
  /** Each thread counts as one, as it does for the kernel. */
  processes: number;
}

/** A process may end between any two reads. */
const textOf = (file: string): Promise<string> => readFile(file, 'latin1').catch(() => '');
const figure = (text: string, name: string): number =>
  Number(new RegExp(`^${name}:?\\s+(\\d+)`, 'm').exec(text)?.[1] ?? 0);
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const bytesIn = (texts: string[], ...names: string[]): number =>
  1024 * sum(texts.flatMap((text) => names.map((name) => figure(text, name))));

/** Bytes in the sandbox's own file systems that live in memory, such as /dev/shm. */
async function inMemoryFiles(root: string): Promise<number> {
  const mounts = (await textOf(`${root}/proc/1/mountinfo`)).matchAll(/^\d+ \d+ \S+ \/ (\S+) rw.* - tmpfs /gm);
  const sizes = [...mounts].map(([, path]) =>
    statfs(`${root}${path}`).then(
      ({ blocks, bfree, bsize }) => (blocks - bfree) * bsize,
      () => 0,
    ),
  );
  return sum(await Promise.all(sizes));
}

/**
 * Reads a sandbox's own /proc. `root` is the path of its root folder, and `relay` is the relay's process id there. The
 * relay and process 1 are the engine's, and do not count. Figures are exact only as far as `limits` need them to be.
 */
export async function measureUsage(root: string, relay: number, limits: Partial<Usage>): Promise<Usage> {
  const names = await readdir(`${root}/proc`).catch(() => []);
  const pids = names.map(Number).filter((pid) => pid > 1 && pid !== relay);
  if (pids.length > (limits.processes ?? Number.POSITIVE_INFINITY)) return { memory: 0, processes: pids.length };

  const read = async (name: string) => {
    const texts: string[] = [];
    for (const pid of pids) texts.push(await textOf(`${root}/proc/${pid}/${name}`));
    return texts;
  };
  const statuses = await read('status');
  const processes = sum(statuses.map((status) => figure(status, 'Threads')));
  if (limits.memory === undefined) return { memory: 0, processes };

  // Shared memory may be one of those files, so only the larger of the two counts.
  const files = await inMemoryFiles(root);
  const upperBound = bytesIn(statuses, 'RssAnon', 'VmSwap') + Math.max(files, bytesIn(statuses, 'RssShmem'));
  if (upperBound <= limits.memory) return { memory: upperBound, processes };
  // That bound counts a page once for each process that shares it. This slower reading divides it among them.
  const shares = await read('smaps_rollup');
  return { memory: bytesIn(shares, 'Pss_Anon', 'SwapPss') + Math.max(files, bytesIn(shares, 'Pss_Shmem')), processes };
}

/** Whether the kernel has killed a process of this container for want of memory, under cgroups of version 2 or 1. */
export async function wasOutOfMemory(): Promise<boolean> {
  const files = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'];
  return (await Promise.all(files.map(textOf))).some((text) => figure(text, 'oom_kill') > 0);
}
