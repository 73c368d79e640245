import { lastWords } from '../base/text.js';

/** How a turn ended. A fault is not the agent's doing, and a failure is. */
export type Ending = { status: 'ok' | 'fail' | 'fault'; reason?: string; detail?: string; resetsAt?: string };

const OVERFLOW =
  /context[ _](window|length)|(prompt|input) is too long|maximum number of tokens|autocompact is thrashing/i;
const TOO_LARGE = /(request|payload|entity)( entity)? too large|payload size exceeds/i;
/** How the CLIs report a reply that the model did not finish. */
const UNFINISHED: [RegExp, string][] = [
  [/content[ _]filter|response was blocked|^refusal$/i, 'The model, or its filter, declined to answer.'],
  [
    /max_output_tokens|output token maximum|response was truncated|^max_tokens$/i,
    'The reply reached the output limit.',
  ],
  [/malformed (function|tool) call|unexpected tool call/i, 'The model wrote a tool call that could not be read.'],
];
const LIMIT = /rate[ _-]?limit|too many requests|usage[ _]limit|hit your .*limit|quota|credit balance|out of credits/i;
const AUTH = /unauthori[sz]ed|authenticat|api[ _-]?key|(log|sign)(ged|ed)?[ -]?in\b|(access|refresh|oauth)[ /]token/i;

function reasonFor(message: string, status: number | null): string {
  if (status === 429 || status === 402) return 'rate-limit';
  if (status === 413) return 'crashed';
  if (status === 401 || status === 403) return 'auth';
  if (status !== null && status >= 500) return 'provider';
  if (OVERFLOW.test(message) || (TOO_LARGE.test(message) && !LIMIT.test(message))) return 'crashed';
  if (LIMIT.test(message)) return 'rate-limit';
  return AUTH.test(message) ? 'auth' : 'provider';
}

/**
 * How an error from the provider ends a turn. A context or a request that grew too large is the agent's failure. An
 * unfinished reply ends the turn as any reply does, since some CLIs do not tell the two apart. The rest are faults.
 */
export function providerError(message: string, status: number | null = null, resetsAt?: string): Ending {
  const unfinished = status === null && UNFINISHED.find(([pattern]) => pattern.test(message));
  if (unfinished) return { status: 'ok', detail: unfinished[1] };
  const quoted = /\b(?:status|code|error|HTTP)\W{1,3}([45]\d\d)\b/i.exec(message)?.[1];
  const reason = reasonFor(message, status ?? (quoted ? Number(quoted) : null));
  const detail = lastWords(message.slice(0, 400));
  if (reason === 'crashed') return { status: 'fail', reason, detail: `The context overflowed. ${detail}` };
  return { status: 'fault', reason, detail, ...(resetsAt ? { resetsAt } : {}) };
}
