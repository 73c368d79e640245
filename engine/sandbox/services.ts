import { sleep, stopwatch } from '../base/time.js';
import { lastWords } from '../base/words.js';
import type { Evidence } from '../receipts/store.js';
import type { Service } from '../spec/types.js';
import type { ExecResult, Session } from './session.js';

const POLL_SECONDS = 0.1;
const HARVEST_SECONDS = 120;

/** The background processes of one session. They end when it closes. */
export class Services {
  readonly #started: [string, Service][] = [];

  constructor(
    private readonly session: Session,
    private readonly evidence: Evidence,
  ) {}

  /** Starts each in turn and waits until it is ready. Returns why one did not get there, or null. */
  async start(services: Record<string, Service>, signal: AbortSignal): Promise<string | null> {
    for (const [name, service] of Object.entries(services)) {
      const { done } = await this.session.spawn(service.run, { env: service.env, log: this.#log(`${name}.log`) });
      this.#started.push([name, service]);
      const problem = await this.#awaitReady(service, done, signal);
      if (problem) return `The service ${name} ${problem}`.trim();
    }
    return null;
  }

  /** Runs each `harvest` while its service is still up, also after a stop. Returns what went wrong. */
  async harvest(): Promise<string[]> {
    const problems: string[] = [];
    for (const [name, { harvest, env }] of this.#started.splice(0)) {
      if (harvest === null) continue;
      const log = this.#log(`${name}.harvest.log`);
      const { exitCode, stderr } = await this.session.exec(harvest, { env, log, timeout: HARVEST_SECONDS });
      if (exitCode === 0) continue;
      const how = exitCode === null ? 'timed out' : `exited with ${exitCode}`;
      problems.push(`The harvest of ${name} ${how}. ${lastWords(stderr)}`.trim());
    }
    return problems;
  }

  #log(name: string) {
    const file = this.evidence.stream(`services/${name}`);
    return { stdout: file, stderr: file };
  }

  async #awaitReady({ ready, env }: Service, done: Promise<ExecResult>, signal: AbortSignal): Promise<string | null> {
    if (ready === null) return null;
    let died: string | null = null;
    // One that exits with 0 may have left a daemon behind.
    done.then(
      ({ exitCode, stderr }) => {
        if (exitCode !== 0) died = `exited with ${exitCode} before it was ready. ${lastWords(stderr)}`;
      },
      (error) => {
        died = `could not start: ${error}`;
      },
    );
    const elapsed = stopwatch();
    let last = '';
    while (elapsed() < ready.timeout && !signal.aborted) {
      const timeout = Math.max(1, ready.timeout - elapsed());
      if ('http' in ready) {
        const reply = await this.session.get(ready.http, { timeout: Math.min(timeout, 5) });
        if ('status' in reply && reply.status < 400) return died;
        last = 'status' in reply ? `HTTP ${reply.status}` : reply.error;
      } else {
        const { exitCode, stdout, stderr } = await this.session.exec(ready.run, { env, timeout, signal });
        if (exitCode === 0) return died;
        last = lastWords(stdout + stderr);
      }
      await sleep(POLL_SECONDS, signal);
      if (died) return died;
    }
    return `was not ready within ${ready.timeout} s. ${last}`;
  }
}
