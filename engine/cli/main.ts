#!/usr/bin/env node
import { CommanderError } from 'commander';
import { codeOf, messageOf, type Problem, Refusal } from '../base/refusal.js';
import { EXIT, lostOutput, noteLostOutput, printJson, printProblems, stopping } from './output.js';
import { buildProgram } from './program.js';

// Output that cannot be written must not end a run that is being paid for.
process.stdout.on('error', noteLostOutput);
process.stderr.on('error', () => {});

/** A stream reports an error only after the callback of the write that met it. */
const flushed = (stream: NodeJS.WriteStream) => new Promise((done) => stream.write('', () => setImmediate(done)));

const REFUSALS = { invalid: EXIT.usage, unmet: EXIT.no, incomplete: EXIT.incomplete };

function explain(error: unknown): { code: number; problems: Problem[] } {
  if (error instanceof Refusal) return { code: REFUSALS[error.kind], problems: error.problems };
  if (process.env.FAIRTRIAL_DEBUG) console.error(error);
  const remedy = codeOf(error)
    ? undefined
    : 'This may be a fault in fairtrial. FAIRTRIAL_DEBUG=1 shows where it arose.';
  return { code: EXIT.no, problems: [{ message: messageOf(error), remedy }] };
}

function fail(error: unknown): number {
  const json = process.argv.includes('--json');
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done;
    if (json) printJson({ ok: false, problems: [{ message: error.message }] });
    return EXIT.usage;
  }
  const { code, problems } =
    stopping.signal.aborted && error === stopping.signal.reason ? { code: EXIT.no, problems: [] } : explain(error);
  printProblems(problems);
  if (json) printJson({ ok: false, problems });
  return code;
}

// A custom step may leave a promise behind that fails later. That must not take running trials down with it.
process.on('unhandledRejection', (error) =>
  printProblems([{ message: `A background task failed: ${messageOf(error)}` }]),
);

try {
  await buildProgram().parseAsync();
} catch (error) {
  process.exitCode = fail(error);
}
if (stopping.code !== null) process.exitCode = stopping.code;
// A custom step may also leave a timer behind, so exit once the output is flushed.
await flushed(process.stdout);
printProblems(lostOutput);
if (lostOutput.length > 0) process.exitCode ||= EXIT.no;
await flushed(process.stderr);
process.exit();
