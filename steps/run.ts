import { Type } from '@sinclair/typebox';
import { Closed } from '../engine/base/shape.js';
import { lastWords } from '../engine/base/text.js';
import { defineStep, fail, fault, ok, reject, type Stage } from '../engine/step/index.js';

/** A phase is bounded by the attempt's time limit instead. */
const TIMEOUT_SECONDS = 30 * 60;

/** A shell command. It serves as a gate, a phase or a grader. */
export const run = defineStep<Stage, { run: string }>({
  name: 'run',
  stage: 'trial',
  anyStage: true,
  options: Closed({ run: Type.String() }),
  async run(context, options) {
    const timeout = 'agent' in context ? undefined : TIMEOUT_SECONDS;
    const { exitCode, stdout, stderr } = await context.session.exec(options.run, { timeout });
    if (stdout) context.save('stdout.txt', stdout);
    if (stderr) context.save('stderr.txt', stderr);
    if (exitCode === 0) return ok();

    const how = exitCode === null ? 'ran out of time' : `exited with ${exitCode}`;
    const detail = `The command ${how}. ${lastWords(stderr || stdout)}`.trim();
    const cannotRun = exitCode === 126 || exitCode === 127;
    if (!('trial' in context)) return reject('gate-failed', detail);
    if (!('agent' in context)) return cannotRun ? fault('check-cannot-run', detail) : fail('tests', detail);
    // Before the agent's first turn, nothing can be its doing.
    if (cannotRun || context.agent.turnCount === 0) return fault('cannot-start', detail);
    return fail(exitCode === null ? 'deadline' : 'crashed', detail);
  },
});
