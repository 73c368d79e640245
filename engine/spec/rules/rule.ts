import { choiceOf, listOf } from '../../base/text.js';
import { type Finding, type Path, showPath } from '../finding.js';
import type { Interpreter } from '../interpret.js';
import type { AuthoredStudy } from '../schema/study.js';
import type { Spec } from '../types.js';

/** What a rule may look at. Malformed values were dropped from it, so even a required key may be absent. */
export interface RuleScope extends Pick<Interpreter, 'references' | 'seats' | 'texts'> {
  authored: AuthoredStudy;
  spec: Spec;
  /** Absolute path of the study file. */
  file: string;
  /** Input key -> absolute path. */
  sources: Record<string, string>;
}

export type Rule = (scope: RuleScope) => Iterable<Finding>;

export function* exactlyOne(value: object, keys: string[], path: Path): Iterable<Finding> {
  const given = keys.filter((key) => key in value);
  if (given.length === 1) return;
  const quoted = (words: string[]) => words.map((word) => `"${word}"`);
  yield {
    path,
    needs: keys.map((key) => [...path, key]),
    message: `${showPath(path)} must have exactly one of ${listOf(quoted(keys))}.`,
    remedy: given.length === 0 ? 'Add one.' : `Keep either ${choiceOf(quoted(given))}.`,
  };
}
