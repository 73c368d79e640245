import { plain } from './text.js';

/** One word of a shell command, which reaches the program exactly as it is. */
export const shellQuoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** One word of a command that people read: quoted only if it must be, and without control characters. */
export const shellWord = (text: string): string => (/^[\w./=:,@+-]+$/.test(text) ? text : shellQuoted(plain(text)));
