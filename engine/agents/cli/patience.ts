/* How long a provider is waited for. These belong to the machine and its connection, and not to the study. */

/** Seconds without a word from the provider after which a turn is given up. */
export function longestSilence(): number {
  const seconds = Number(process.env.FAIRTRIAL_SILENCE);
  return seconds > 0 ? seconds : 600;
}

/**
 * An agent spends most of its time waiting for its model, so an ordinary wait at the deadline is no fault. Otherwise
 * a slow arm would leave the denominator.
 */
export const unusualSilence = (limit: number): number => Math.min(120, limit / 4);

/** How often a CLI repeats a failed request. Undefined leaves that to the CLI. */
export function retries(): number | undefined {
  const given = process.env.FAIRTRIAL_RETRIES ?? '';
  return /^\d+$/.test(given) ? Number(given) : undefined;
}
