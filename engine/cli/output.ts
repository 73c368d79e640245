import { fstatSync, writeFileSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { codeOf, formatProblem, messageOf, type Problem } from '../base/refusal.js';
import { plain } from '../base/text.js';
import type { Results } from '../index.js';

export interface JsonFlag {
  json?: boolean;
}

export const useColor = (stream: NodeJS.WriteStream): boolean =>
  !process.env.NO_COLOR && process.env.TERM !== 'dumb' && stream.isTTY === true;

/** Why some of the output was lost. A reader that has gone, as after `| head`, wanted no more. */
export const lostOutput: Problem[] = [];

export function noteLostOutput(error: unknown): void {
  if (codeOf(error) === 'EPIPE' || lostOutput.length > 0) return;
  const message = `The output could not be written in full: ${messageOf(error)}.`;
  lostOutput.push({ message, remedy: 'Make room, or send it elsewhere. Whatever else the command did is done.' });
}

export function printExactly(text: string): void {
  try {
    // `process.stdout` takes no notice when a file has room for only a part of the text.
    if (fstatSync(1).isFile()) writeFileSync(1, text);
    else process.stdout.write(text);
  } catch (error) {
    noteLostOutput(error);
  }
}

export const printJson = (value: unknown): void => printExactly(`${JSON.stringify(value, null, 2)}\n`);

/** Any text may hold an agent's or a user's words, so no terminal escape gets through. */
export const print = (text: string): void => printExactly(`${plain(text)}\n`);
export const printAside = (text: string): void => void process.stderr.write(`${plain(text)}\n`);

/** Prints a command's answer: the value with `--json`, or else the text. */
export const answer = ({ json }: JsonFlag, value: unknown, text: string): void =>
  json ? printJson(value) : print(text);

/** A path as the user would type it from here. */
export function shortPath(path: string): string {
  const near = isAbsolute(path) ? relative(process.cwd(), path) : path;
  return near.startsWith('..') && isAbsolute(path) ? path : near || '.';
}

export function printProblems(problems: Problem[]): void {
  for (const problem of problems)
    printAside(formatProblem({ ...problem, file: problem.file && shortPath(problem.file) }));
}

export const EXIT = { done: 0, no: 1, usage: 2, incomplete: 3 } as const;

const SIGNALS = { SIGINT: 130, SIGTERM: 143, SIGHUP: 129 } as const;
const controller = new AbortController();

export const stopping: { signal: AbortSignal; code: number | null; announce(notice: string): void } = {
  signal: controller.signal,
  /** The exit code of the signal that came, if one did. */
  code: null,
  /** A live display replaces this with its own. */
  announce: (notice) => void process.stderr.write(`\n${notice}\n`),
};

/** The first signal stops the run in good order. Ctrl-C again, a moment later, exits at once. */
export function stopOnSignals(
  notice = 'Stopping, and saving the work in progress. Ctrl-C again leaves that to "fairtrial resume".',
): AbortSignal {
  let since = 0;
  for (const [name, code] of Object.entries(SIGNALS)) {
    process.on(name, () => {
      if (stopping.code === null) {
        since = Date.now();
        stopping.code = code;
        stopping.announce(notice);
        controller.abort();
        // npm passes on the signal that the terminal has already sent, so an immediate second one is an echo.
      } else if (Date.now() - since > 1000) process.exit(code);
    });
  }
  return stopping.signal;
}

export function exitCodeOf({ status, cells }: Results): number {
  if (cells.every(({ admitted }) => admitted === false)) return EXIT.no;
  return status === 'incomplete' ? EXIT.incomplete : EXIT.done;
}

export const printWarnings = (warnings: Problem[]): void =>
  printProblems(warnings.map((warning) => ({ ...warning, message: `Warning: ${warning.message}` })));
