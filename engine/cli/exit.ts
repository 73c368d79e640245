import type { Results } from '../index.js';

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
