import { isAbsolute, relative } from 'node:path';
import { formatProblem, type Problem } from '../base/refusal.js';
import { plain } from '../base/text.js';

export interface JsonFlag {
  json?: boolean;
}

export const useColor = (stream: NodeJS.WriteStream): boolean =>
  !process.env.NO_COLOR && process.env.TERM !== 'dumb' && stream.isTTY === true;

export const printJson = (value: unknown): void => void process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);

/** Any text may hold an agent's or a user's words, so no terminal escape gets through. */
export const print = (text: string): void => void process.stdout.write(`${plain(text)}\n`);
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
