import { lastWords } from '../../base/words.js';
import type { TurnRequest } from '../adapter.js';
import type { Progress } from './progress.js';

const CANNOT_ENTER = /(?:^|["\n])((?:bwrap|sandbox-exec): [^"\n]*)/;

/**
 * A CLI whose own sandbox cannot start, as in many containers, fails each command and carries on. That would pass
 * for the agent's failure. Only the first command is looked at, so a later one cannot talk its way into a fault.
 */
export function watchOwnSandbox({ session, note }: TurnRequest, progress: Progress): TurnRequest['note'] {
  let settled = session.sandboxed;
  return (happening) => {
    note(happening);
    if (settled || happening.type !== 'tool' || !/^(shell|exec|exec_command)$/.test(happening.tool)) return;
    settled = true;
    const cause = happening.failed !== false && CANNOT_ENTER.exec(happening.output ?? '')?.[1];
    if (cause) progress.refuse(`The CLI's own sandbox does not work on this machine. ${lastWords(cause)}`);
  };
}
