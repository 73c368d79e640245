import type { Json } from '../base/json.js';
import { isEvent } from '../receipts/events.js';

export interface Patience {
  minLines: number;
  sendBacks: number;
  idleCycles: number;
}

export const DEFAULT_PATIENCE: Patience = { minLines: 6, sendBacks: 3, idleCycles: 4 };

/** What a supervised phase does next. `cycles` is how many in a row have had no progress. */
export type Move =
  | { kind: 'prompt' | 'done' | 'stalled' }
  | { kind: 'steer'; message: string }
  | { kind: 'feedback' | 'send-back' | 'nudge'; cycles: number };

/** A function of the phase's history alone, so a hold or a crash cannot change what comes next. */
export function nextMove(history: Json[], { sendBacks, idleCycles }: Patience): Move {
  let move: Move = { kind: 'prompt' };
  let idleTurns = 0;
  for (const [index, event] of history.entries()) {
    // The answer to a question is no release from a stall.
    if (isEvent(event, 'approved') && !isEvent(history[index - 1], 'asked')) {
      idleTurns = 0;
      move = event.message ? { kind: 'steer', message: event.message } : { kind: 'nudge', cycles: 0 };
    } else if (isEvent(event, 'checked')) {
      idleTurns = event.progress ? 0 : idleTurns + 1;
      const cycles = Math.floor(idleTurns / (sendBacks + 1));
      if (event.done) move = { kind: 'done' };
      else if (event.progress) move = { kind: 'feedback', cycles };
      else if (idleTurns % (sendBacks + 1) !== 0) move = { kind: 'send-back', cycles };
      else move = cycles < idleCycles ? { kind: 'nudge', cycles } : { kind: 'stalled' };
    }
  }
  return move;
}
