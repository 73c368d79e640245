import picomatch from 'picomatch';
import type { CallGroup, Metrics } from '../../receipts/data.js';
import type { AttemptState } from '../../receipts/state.js';
import { callsOf } from '../../receipts/usage.js';
import type { Metric } from '../../spec/schema/scoring.js';
import type { Arm, Spec } from '../../spec/types.js';
import { sum, sumOfAll } from '../statistics/rates.js';
import { type Spending, spendingOf } from '../usage.js';

/* The study's `metrics` that sum or count the arm's calls to models. One is null unless every part of it is known. */

function matcher(globs: string | string[]): (name: string) => boolean {
  const matches = picomatch(globs, { nocase: true, dot: true });
  // A gateway puts its provider before the model's name.
  return (name) => matches(name) || matches(name.slice(name.lastIndexOf('/') + 1));
}

function amountOf(what: Metric['usage'], { count, cost, tokens }: CallGroup): number | null {
  if (what !== 'tokens') return what === 'calls' ? count : cost;
  return sumOfAll(tokens.flat());
}

/**
 * Whether some calls may be missing. A command that ends by itself has listed all of its calls, so its account is
 * partial only where a line lacks a figure, and that shows in the line's own group.
 */
function lacksCalls({ usage, partial, calls, ending, whole }: Spending, arm: Arm): boolean {
  const endedItself = ending !== undefined && !['deadline', 'resources', 'interrupted'].includes(ending.reason ?? '');
  return usage === null || (partial && !(calls && (whole ?? (arm.agent === 'command' && endedItself))));
}

function measure(metric: Metric, arm: Arm, all: Spending[]): number | null {
  const [isModel, isRole] = [metric.model, metric.role].map((globs) => globs !== undefined && matcher(globs));
  const parts = all.filter(({ step }) => !metric.phases || metric.phases.includes(step ?? ''));
  // Without its calls, a turn has only a sum over all roles.
  if (parts.some((part) => lacksCalls(part, arm) || (isRole && !part.calls))) return null;
  const amounts = parts.flatMap((part) =>
    callsOf(part).map((group) => {
      if (isRole && !isRole(group.role)) return 0;
      const model = group.model ?? (group.role === 'lead' ? (part.model ?? arm.model) : undefined);
      if (isModel && model === undefined) return null;
      return isModel && !isModel(model ?? '') ? 0 : amountOf(metric.usage, group);
    }),
  );
  return amounts.includes(null) ? null : Number(sum(amounts as number[]).toFixed(10));
}

export function usageMetrics({ metrics = {} }: Spec, arm: Arm, attempt: AttemptState): Metrics {
  const all = spendingOf(attempt);
  const isUnknown = all.length === 0 || attempt.openTurns > attempt.openConsults;
  const wanted = Object.entries(metrics).filter(([, { usage }]) => usage);
  return Object.fromEntries(
    wanted.map(([name, metric]) => {
      // A transcript does not say in which of this study's phases a call would have been.
      const isUnplaced = metric.phases && arm.agent === 'recorded';
      return [name, isUnknown || isUnplaced ? null : measure(metric, arm, all)];
    }),
  );
}
