import { type Static, Type } from '@sinclair/typebox';
import { addressesOf } from '../../adapters/acp.js';
import type { Settings } from '../../adapters/adapter.js';
import type { Json } from '../../base/json.js';
import { distinct } from '../../base/lists.js';
import { Closed, MapOf, Nullable, OneOf } from '../../base/shape.js';
import { AnyJson } from '../../receipts/data.js';
import { type AttemptState, armTurnsOf } from '../../receipts/state.js';
import { isLoopback } from '../../sandbox/allowlist.js';
import { isControl, isRealCli, isRecorded } from '../../spec/agents.js';
import type { Arm } from '../../spec/types.js';
import { ArmScore } from '../framework/schema.js';
import { armScoreOf } from '../framework/score.js';
import { passK } from '../statistics/rates.js';
import { meterArm, metered, meterOversight, Oversight, sumKnown } from '../usage.js';
import { Amount, amount, Count, Text, texts } from './fields.js';
import { ArmCell, countOf, isFinished, Means, meansOf, rated, rateFields, tallyCells } from './tallies.js';
import type { TrialResult } from './trial-schema.js';

export const ArmResult = Closed({
  passed: Count,
  failed: Count,
  faults: Count,
  withdrawn: Count,
  pending: Count,
  unneeded: Count,
  ...rated,
  kind: OneOf(['control', 'recorded', 'scripted', 'cli']),
  agent: Text,
  label: Nullable(Text),
  settings: MapOf(AnyJson),
  versions: texts('As the CLI reported them.'),
  models: texts('As the CLI reported them.'),
  score: Nullable(ArmScore),
  mean: Means,
  costPerPass: amount('The cost of the finished trials, over the passes. A lower bound if the mean cost is partial.'),
  ledger: Closed(
    { attempts: Count, retries: Count, seconds: Amount, ...metered, oversight: Oversight },
    { description: 'Everything that the arm consumed, faulted attempts included.' },
  ),
  passK: Type.Array(Closed({ k: Count, cells: Count, passAtK: Amount, passHatK: Amount })),
  cells: Type.Array(ArmCell),
});
export type ArmResult = Static<typeof ArmResult>;

export type NamedArm = ArmResult & { name: string };

export const armsOf = ({ arms }: { arms: Record<string, ArmResult> }): NamedArm[] =>
  Object.entries(arms).map(([name, arm]) => ({ ...arm, name }));

export function kindOf(arm: Arm): ArmResult['kind'] {
  if (isControl(arm)) return 'control';
  if (isRecorded(arm)) return 'recorded';
  return isRealCli(arm) ? 'cli' : 'scripted';
}

export function armResult(
  arm: Arm,
  trials: TrialResult[],
  attempts: AttemptState[],
  repeats: number,
  order: string[] | null,
): ArmResult {
  const cells = tallyCells(trials);
  const passed = countOf(trials, 'passed');
  const cost = sumKnown(trials.filter(isFinished).map((trial) => trial.usage?.cost ?? null));
  const turns = attempts.flatMap(armTurnsOf);
  return {
    passed,
    failed: countOf(trials, 'failed'),
    faults: countOf(trials, 'fault'),
    withdrawn: countOf(trials, 'withdrawn'),
    pending: countOf(trials, 'pending'),
    unneeded: countOf(trials, 'unneeded'),
    ...rateFields(cells, order),
    kind: kindOf(arm),
    agent: arm.agent,
    label: arm.label ?? null,
    settings: settingsOf(arm),
    versions: distinct(turns.flatMap((turn) => turn.version ?? [])),
    models: distinct(turns.flatMap((turn) => [turn.switchedFrom ?? [], turn.model ?? []].flat())),
    score: armScoreOf(trials),
    mean: meansOf(trials),
    costPerPass: cost === null || passed === 0 ? null : cost / passed,
    ledger: {
      attempts: attempts.length,
      retries: attempts.length - trials.filter((trial) => trial.attempts.length > 0).length,
      seconds: sumKnown(trials.flatMap((trial) => trial.attempts.map((attempt) => attempt.seconds))),
      ...meterArm(attempts),
      oversight: meterOversight(attempts),
    },
    passK: reportedKs(repeats).map((k) => passK(cells, k)),
    cells,
  };
}

/** Where credentials lie is not for a report. Per-cell recordings are pins, and an account shows in the scores. */
function settingsOf({ agent: _agent, label: _label, auth: _auth, cells: _cells, ...rest }: Arm) {
  const { claim, marks, journal, awards, metrics, ...settings } = rest;
  return JSON.parse(JSON.stringify(settings)) as Record<string, Json>;
}

/** Every k up to ten, and then only the number of repeats. */
function reportedKs(repeats: number): number[] {
  const small = Array.from({ length: Math.min(repeats, 10) }, (_, index) => index + 1);
  return repeats > 10 ? [...small, repeats] : small;
}

export type Labelled = { name: string } & Pick<ArmResult, 'kind' | 'settings'>;

/** An `acp` agent may be given its model's address in a variable. */
export const isLocal = ({ settings }: Pick<ArmResult, 'settings'>): boolean =>
  addressesOf(settings as Settings).some((url) => isLoopback(new URL(url).hostname));

/** What goes with an arm's name wherever its results show, unless it is a provider's model or its name says so. */
export function labelOf(arm: Labelled): string | null {
  if (arm.kind === 'cli') return isLocal(arm) ? 'local endpoint' : null;
  return arm.name.startsWith(arm.kind) ? null : arm.kind;
}

/** An answer gets quoted alone, so it must itself say when an arm is not a live model. */
export function titleInProse(arm: Labelled): string {
  const label = labelOf(arm);
  if (label === null) return arm.name;
  return label === arm.kind ? `the ${label} arm ${arm.name}` : `${arm.name} (${label})`;
}
