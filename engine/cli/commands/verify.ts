import type { Command } from 'commander';
import { oneLine } from '../../base/text.js';
import { type LoadOptions, type Verification, verifyWorktree } from '../../index.js';
import { EXIT, stopOnSignals } from '../exit.js';
import { addCommand, withSet } from '../options.js';
import { answer, type JsonFlag } from '../output.js';

function describe({ cell, outcome, reason, detail, flags, checks }: Verification): string {
  const lines = Object.entries(checks).flatMap(([name, { green, passed, failed, errored, skipped, failing }]) => [
    `  ${name}: ${green ? 'green' : 'red'} (${passed} passed, ${failed} failed, ${errored} errored, ${skipped} skipped)`,
    ...failing.slice(0, 10).map(({ id, status }) => `    ${status}: ${oneLine(id, 160)}`),
  ]);
  const heading = `${cell}: ${outcome}${reason ? ` (${reason})` : ''}${detail ? `. ${oneLine(detail, 300)}` : ''}`;
  return [heading, ...lines, ...(flags.length > 0 ? [`  flags: ${flags.join(', ')}`] : [])].join('\n');
}

export function addVerifyCommand(program: Command): void {
  const examples = ['verify study.yaml --cell resolver --worktree ../service'];
  withSet(addCommand(program, 'verify <study>', "grade any working tree by a cell's frozen checks", examples))
    .option('--cell <id>', 'the cell, if the study has several')
    .requiredOption('--worktree <dir>', 'the tree to grade; it is only read')
    .action(async (file: string, flags: JsonFlag & LoadOptions & { cell?: string; worktree: string }) => {
      const verification = await verifyWorktree(file, { ...flags, signal: stopOnSignals() });
      answer(flags, verification, describe(verification));
      if (verification.outcome === 'failed') process.exitCode = EXIT.no;
      if (verification.outcome === 'fault') process.exitCode = EXIT.incomplete;
    });
}
