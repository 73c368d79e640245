import { listOf } from '../../../base/text.js';
import type { ArmResult } from '../arm-schema.js';
import type { Findings } from '../schema.js';

/** Sentences about one thing that limits the answer. Whatever is not a sentence, or is empty, does not apply. */
export type Rule = (findings: Findings) => (string | false | null)[];

/** As a list in words, which is empty if there are none. */
export const armsWhere = ({ arms }: Findings, test: (arm: ArmResult) => boolean): string =>
  listOf(Object.entries(arms).flatMap(([name, arm]) => (test(arm) ? [name] : [])));

export const said = (parts: ReturnType<Rule>): string[] => parts.flatMap((part) => part || []);
