import { formatProblem, type Problem } from '../../base/refusal.js';
import { entryFor } from '../../sandbox/allowlist.js';
import { findProgram } from '../../sandbox/programs.js';
import { foldersOfProgram } from '../../sandbox/toolchain.js';
import type { Seat } from '../../spec/types.js';
import type { Adapter } from '../adapter.js';
import { findCredential } from './credentials.js';
import type { Cli } from './description.js';
import { notStarted, takeTurn } from './turn.js';

const unmet = (reason: string, problem: Problem) => notStarted(reason, formatProblem(problem).replace(/\n\s*/, ' '));

/** One sandbox or the other is always on. */
function settingProblems(cli: Cli, seat: Seat, sandboxed: boolean): Problem[] {
  const problems = cli.prerequisites?.(seat, { sandboxed }) ?? [];
  if (sandboxed) return problems;
  const { program, bypasses } = cli;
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

/** The adapter for a real CLI. */
export function drive(cli: Cli): Adapter {
  const absent: Problem = {
    message: `${cli.program} is not on PATH.`,
    remedy: `Install it with "npm install -g ${cli.package}".`,
  };
  return {
    needs(seat) {
      const program = findProgram(cli.program);
      return {
        hosts: seat.baseUrl ? [entryFor(seat.baseUrl)] : cli.hosts(seat),
        mounts: program ? foldersOfProgram(program) : [],
        routine: cli.routine,
      };
    },

    secrets: (seat) => findCredential(cli, seat, 0).secrets,

    async prerequisites(seat, machine) {
      const { problem } = findCredential(cli, seat, machine.seconds ?? 0);
      return [
        ...(findProgram(cli.program) ? [] : [absent]),
        ...(problem ? [problem] : []),
        ...settingProblems(cli, seat, machine.sandboxed),
      ];
    },

    async turn(request) {
      // Read for each turn, so that a token which the user has renewed is taken up.
      const { credential, secrets, problem } = findCredential(cli, request.seat, request.clock.remaining);
      for (const secret of secrets) request.redactor.add(secret);
      const program = findProgram(cli.program);
      if (!program) return unmet('cannot-start', absent);
      const [unfit] = settingProblems(cli, request.seat, request.session.sandboxed);
      if (unfit) return unmet('cannot-start', unfit);
      return problem ? unmet('auth', problem) : takeTurn(cli, program, { ...request, credential });
    },
  };
}
