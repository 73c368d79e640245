import type { Adapter } from '../adapters/adapter.js';
import { formatProblem, type Problem } from '../base/refusal.js';
import { entryFor } from '../sandbox/allowlist.js';
import { findProgram } from '../sandbox/programs.js';
import { foldersOfProgram } from '../sandbox/toolchain.js';
import type { Seat } from '../spec/types.js';
import { notStarted, takeTurn } from './cli-turn.js';
import { findCredential } from './credentials.js';
import type { Driver } from './driver.js';

const unmet = (reason: string, problem: Problem) => notStarted(reason, formatProblem(problem).replace(/\n\s*/, ' '));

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

/** The driver for a real CLI. */
export function drive(adapter: Adapter): Driver {
  const absent: Problem = {
    message: `${adapter.program} is not on PATH.`,
    remedy: `Install it with "npm install -g ${adapter.package}".`,
  };
  return {
    needs(seat) {
      const program = findProgram(adapter.program);
      return {
        hosts: seat.baseUrl ? [entryFor(seat.baseUrl)] : adapter.hosts(seat),
        mounts: program ? foldersOfProgram(program) : [],
        routine: adapter.routine,
      };
    },

    secrets: (seat) => findCredential(adapter, seat, 0).secrets,

    async prerequisites(seat, machine) {
      const { problem } = findCredential(adapter, seat, machine.seconds ?? 0);
      return [
        ...(findProgram(adapter.program) ? [] : [absent]),
        ...(problem ? [problem] : []),
        ...settingProblems(adapter, seat, machine.sandboxed),
      ];
    },

    async turn(request) {
      // Read for each turn, so that a token which the user has renewed is taken up.
      const { credential, secrets, problem } = findCredential(adapter, request.seat, request.clock.remaining);
      for (const secret of secrets) request.redactor.add(secret);
      const program = findProgram(adapter.program);
      if (!program) return unmet('cannot-start', absent);
      const [unfit] = settingProblems(adapter, request.seat, request.session.sandboxed);
      if (unfit) return unmet('cannot-start', unfit);
      return problem ? unmet('auth', problem) : takeTurn(adapter, program, { ...request, credential });
    },
  };
}
