import { isRecord } from '../base/json.js';
import type { Problem } from '../base/refusal.js';
import type { Spec, StepUse } from '../spec/types.js';
import type { AnyStep } from '../step/define.js';

/* What keeps a study off a queue. */

export async function holdProblems(spec: Spec, load: (use: StepUse) => Promise<AnyStep | undefined>) {
  const problems: Problem[] = [];
  for (const [index, use] of spec.phases.entries()) {
    const { holds } = (await load(use)) ?? {};
    if (!(typeof holds === 'function' ? holds(use.with as never) : holds)) continue;
    problems.push({
      path: `phases.${index}`,
      message: `The phase ${use.name} can hold a trial for a person, which a worker cannot do.`,
      remedy: 'Run this study without --queue, or take out what holds.',
    });
  }
  return problems;
}

/** Seats lie in arms, in judges and in any step's options. */
function authVariables(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const { auth } = value as Record<string, unknown>;
  const own = isRecord(auth) && typeof auth.env === 'string' ? [auth.env] : [];
  return [...own, ...Object.values(value).flatMap(authVariables)];
}

/** With the store's key an agent could read the oracle, and with the queue's it could write its own verdict. */
export function leakProblems(spec: Spec, credentials: string[]): Problem[] {
  const opens = (value = '') =>
    credentials.some((secret) => value === secret || value.includes(`:${encodeURIComponent(secret)}@`));
  return [...new Set([...spec.isolation.secrets, ...authVariables(spec)])]
    .filter((name) => opens(process.env[name]))
    .map((name) => ({
      path: spec.isolation.secrets.includes(name) ? 'isolation.secrets' : undefined,
      message: `The study gives agents ${name}, which holds a credential of the queue or the store.`,
      remedy: 'Give the queue and the store credentials of their own.',
    }));
}
