import { constants } from 'node:os';
import { messageOf } from '../base/refusal.js';
import { lastWords } from '../base/text.js';
import { sleep, stopwatch } from '../base/time.js';
import type { Evidence } from '../receipts/store.js';
import type { Service } from '../spec/types.js';
import type { ExecResult, Session } from './session.js';

const POLL_SECONDS = 0.1;
const HARVEST_SECONDS = 120;
/** Signals that another process sends. A crash gives others, such as SIGSEGV and SIGABRT. */
const SENT_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGTERM'] as const;

export interface Death {
  /** Another process ended it. Otherwise it failed by itself. */
  killed: boolean;
  /** A sentence that names the service. */
  detail: string;
}

/** The logs of a service, relative to the evidence of its attempt or check. */
export const logsOf = (name: string) => ({ run: `services/${name}.log`, harvest: `services/${name}.harvest.log` });

function deathOf(name: string, { exitCode, stdout, stderr }: ExecResult): Death {
  const signal = SENT_SIGNALS.find((known) => exitCode === 128 + constants.signals[known]);
  if (signal) return { killed: true, detail: `The service ${name} was killed with ${signal}.` };
  return {
    killed: false,
    detail: `The service ${name} exited with ${exitCode}. ${lastWords(stderr || stdout)}`.trim(),
  };
}

/** The background processes of one session. They end when it closes. */
export class Services {
  /** The first service to die before the harvest. */
  death: Death | null = null;
  readonly #started: [string, Service][] = [];
  #watching = true;

  constructor(
    private readonly session: Session,
    private readonly evidence: Evidence,
  ) {}

  /** Starts each in turn and waits until it is ready. Returns why one did not get there, or null. */
  async start(services: Record<string, Service>, signal: AbortSignal): Promise<string | null> {
    for (const [name, service] of Object.entries(services)) {
      const problem = (await this.#whyTaken(name, service)) ?? (await this.#launch(name, service, signal));
      if (problem) return problem;
    }
    return null;
  }

  /** Runs each `harvest`, the last service's first, also after a stop. Returns what went wrong. */
  async harvest(): Promise<string[]> {
    // A harvest may stop its service.
    this.#watching = false;
    const problems: string[] = [];
    for (const [name, { harvest, env }] of this.#started.splice(0).reverse()) {
      if (harvest === null) continue;
      const options = { env, log: this.#log(logsOf(name).harvest), timeout: HARVEST_SECONDS };
      const problem = await this.session.exec(harvest, options).then(
        ({ exitCode, stderr }) => {
          if (exitCode === 0) return null;
          return `${exitCode === null ? 'timed out' : `exited with ${exitCode}`}. ${lastWords(stderr)}`;
        },
        (error) => `could not run: ${messageOf(error)}`,
      );
      if (problem) problems.push(`The harvest of ${name} ${problem}`.trim());
    }
    return problems;
  }

  #log(name: string) {
    const file = this.evidence.stream(name);
    return { stdout: file, stderr: file };
  }

  /** On the host's loopback, another trial's service could pass for this one. */
  async #whyTaken(name: string, { ready }: Service): Promise<string | null> {
    if (this.session.ownLoopback || ready === null || !('http' in ready)) return null;
    if ((await this.#whyNotAnswering(ready.http, 1)) !== null) return null;
    const remedy = 'Listen on $TRIAL_PORT, or give each trial its own loopback: a sandbox, without "network: host".';
    return `The service ${name} was not started, since something already answers at ${ready.http}. ${remedy}`;
  }

  async #whyNotAnswering(url: string, timeout: number): Promise<string | null> {
    const reply = await this.session.get(url, { timeout });
    if ('error' in reply) return reply.error;
    return reply.status < 400 ? null : `HTTP ${reply.status}`;
  }

  async #launch(name: string, service: Service, signal: AbortSignal): Promise<string | null> {
    const { done } = await this.session.spawn(service.run, { env: service.env, log: this.#log(logsOf(name).run) });
    this.#started.push([name, service]);
    const died = (death: Death) => {
      if (this.#watching) this.death ??= death;
    };
    done.then(
      // One that exits with 0 may have left a daemon behind, and null is the engine's own doing.
      (result) => result.exitCode && died(deathOf(name, result)),
      (error) => died({ killed: false, detail: `The service ${name} could not run: ${messageOf(error)}` }),
    );
    const unready = await this.#awaitReady(service, signal);
    return this.death?.detail ?? (unready && `The service ${name} ${unready}`.trim());
  }

  async #awaitReady({ ready, env }: Service, signal: AbortSignal): Promise<string | null> {
    if (ready === null) {
      // Long enough for a mistyped command to show before an agent is paid for.
      await sleep(POLL_SECONDS, signal);
      return null;
    }
    const elapsed = stopwatch();
    let last = '';
    while (elapsed() < ready.timeout && !signal.aborted && !this.death) {
      const timeout = Math.max(1, ready.timeout - elapsed());
      if ('http' in ready) {
        const problem = await this.#whyNotAnswering(ready.http, Math.min(timeout, 5));
        if (problem === null) return null;
        last = problem;
      } else {
        const { exitCode, stdout, stderr } = await this.session.exec(ready.run, { env, timeout, signal });
        if (exitCode === 0) return null;
        last = lastWords(stdout + stderr) || (exitCode === null ? 'no answer' : `exit code ${exitCode}`);
      }
      await sleep(POLL_SECONDS, signal);
    }
    return `was not ready within ${ready.timeout} s. Its probe last gave: ${last}`;
  }
}
