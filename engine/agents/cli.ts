import { existsSync, realpathSync } from 'node:fs';
import type { Adapter } from '../adapters/adapter.js';
import { CLOUDS } from '../adapters/clouds.js';
import type { Problem } from '../base/refusal.js';
import { allowedBy, entryFor } from '../sandbox/allowlist.js';
import { findProgram } from '../sandbox/programs.js';
import { foldersOfProgram } from '../sandbox/toolchain.js';
import type { Network, Seat } from '../spec/types.js';
import { takeTurn } from './cli-turn.js';
import { credentialProblem, findCredential, renewIfDue } from './credentials.js';
import { type Driver, prevented } from './driver.js';

/** One sandbox or the other is always on. */
function settingProblems(adapter: Adapter, seat: Seat, sandboxed: boolean): Problem[] {
  const problems = adapter.prerequisites?.(seat, { sandboxed, has: (name) => findProgram(name) !== null }) ?? [];
  if (sandboxed) return problems;
  const { program, bypasses } = adapter;
  const useOurs = 'run on Linux with bubblewrap, and with "isolation.sandbox: required"';
  if (!bypasses) {
    const message = `${program} has no sandbox of its own here, so it runs only in the engine's.`;
    return [...problems, { message, remedy: `Use another agent, or ${useOurs}.` }];
  }
  const bypassing = (seat.args ?? []).filter((arg) => bypasses.test(arg));
  return [
    ...problems,
    ...bypassing.map((arg) => ({
      message: `The argument ${arg} could turn off the sandbox of ${program}, and the engine's is off.`,
      remedy: `Take it out of "args", or ${useOurs}.`,
    })),
  ];
}

function hostsOf(adapter: Adapter, seat: Seat): string[] {
  if (seat.cloud) return CLOUDS[seat.cloud.provider].hosts(seat.cloud);
  return seat.baseUrl ? [entryFor(seat.baseUrl)] : adapter.hosts(seat);
}

/** The name and the allowlist's entry of each MCP server that has an address. */
export const serverHosts = ({ mcp = {} }: Seat): [string, string][] =>
  Object.entries(mcp).flatMap(([name, server]) => ('url' in server ? [[name, entryFor(server.url)]] : []));

function mountsOf(adapter: Adapter, program: string): string[] {
  const companions = adapter.companions?.(realpathSync(program)).filter((path) => existsSync(path)) ?? [];
  return [...foldersOfProgram(program), ...companions];
}

/** A problem if the study's `network` lets the agent reach none of `hosts`, which are entries of an allowlist. */
export function unreachable(what: string, hosts: string[], network: Network | null): Problem[] {
  const allows = (entry: string) => {
    const { hostname, port } = new URL(`ssh://${entry}`);
    return Array.isArray(network) && allowedBy(network, hostname, Number(port || 443)) !== undefined;
  };
  if (network === null || network === 'host' || hosts.length === 0 || hosts.some(allows)) return [];
  const remedy = `List ${hosts[0]} there, or remove "isolation.network" to allow what the agent needs.`;
  return [{ message: `"isolation.network" leaves out ${hosts[0]}, so ${what} cannot be reached.`, remedy }];
}

export const unreachableServers = (seat: Seat, network: Network | null): Problem[] =>
  serverHosts(seat).flatMap(([name, host]) => unreachable(`the MCP server ${name}`, [host], network));

/** The driver for a real CLI. */
export function drive(adapter: Adapter): Driver {
  const absent: Problem = {
    message: `${adapter.program} is not on PATH.`,
    remedy: `Install it with "npm install -g ${adapter.package}".`,
  };
  const absentFromImage: Problem = {
    message: `${adapter.program} is not in the image.`,
    remedy: `Build the image with "RUN npm install -g ${adapter.package}".`,
  };
  return {
    needs(seat) {
      const program = findProgram(adapter.program);
      return {
        hosts: [...hostsOf(adapter, seat), ...serverHosts(seat).map(([, host]) => host)],
        mounts: program ? mountsOf(adapter, program) : [],
        program: { name: adapter.program, file: program },
        routine: adapter.routine,
      };
    },

    secrets: (seat) => findCredential(adapter, seat, 0).secrets,

    async prerequisites(seat, machine) {
      const problem = credentialProblem(adapter, seat, machine.seconds ?? 0, machine.env ?? {});
      // A container can run this machine's CLI only if both are Linux.
      const canLend = !machine.inImage || process.platform === 'linux';
      const isFound = machine.inImage?.(adapter.program) || (canLend && findProgram(adapter.program));
      return [
        ...(isFound ? [] : [machine.inImage ? absentFromImage : absent]),
        ...(problem ? [problem] : []),
        ...settingProblems(adapter, seat, machine.sandboxed),
      ];
    },

    hindrances(seat, { network, env, inImage }) {
      const redirected = adapter.redirects.some((name) => name in env || name in (seat.env ?? {}));
      const helpers = Object.entries(adapter.helpers ?? {}).filter(([name]) => !(inImage ?? findProgram)(name));
      return [
        ...(redirected ? [] : unreachable(`the model of ${adapter.program}`, hostsOf(adapter, seat), network)),
        ...unreachableServers(seat, network),
        ...helpers.map(([name, remedy]) => ({
          message: `Some tools of ${adapter.program} need ${name}, which is not on PATH.`,
          remedy,
        })),
      ];
    },

    async turn(request) {
      const { seat, clock, session } = request;
      const own = findProgram(adapter.program);
      // A sandbox shows the installation, but not always the link on PATH.
      const program = session.programInImage ?? (own && realpathSync(own));
      if (!program) return prevented('cannot-start', absent);
      if (own) await clock.excused(() => renewIfDue(adapter, own, seat, clock.remaining));
      // Read for each turn, so that a token which the user has renewed is taken up.
      const { secrets, problem, ...access } = findCredential(adapter, seat, clock.remaining, session.env);
      for (const secret of secrets) request.redactor.add(secret);
      const [unfit] = settingProblems(adapter, seat, session.sandboxed);
      if (unfit) return prevented('cannot-start', unfit);
      return problem ? prevented('auth', problem) : takeTurn(adapter, program, request, access);
    },
  };
}
