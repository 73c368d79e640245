import { plain } from '../../base/text.js';
import { titleIn } from '../../report/tables/arms.js';
import type { Results } from '../../scoring/results/schema.js';
import type { TrialResult } from '../../scoring/results/trial-schema.js';

type Attributes = Record<string, string | number | null>;

/** A fault is an error, never a failure. A trial with no verdict is skipped, never a pass. */
const ELEMENTS: Record<TrialResult['outcome'], 'failure' | 'error' | 'skipped' | null> = {
  passed: null,
  failed: 'failure',
  fault: 'error',
  withdrawn: 'skipped',
  pending: 'skipped',
  unneeded: 'skipped',
  scored: 'skipped',
};

/** XML has no way to write a lone surrogate, U+FFFE or U+FFFF. */
const escaped = (text: string, special: RegExp): string =>
  plain(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(special, (character) => `&#${character.charCodeAt(0)};`);

function element(name: string, attributes: Attributes, inner: string | string[] = []): string[] {
  const written = Object.entries(attributes).flatMap(([key, value]) =>
    value === null ? [] : ` ${key}="${escaped(String(value), /[&<>"\n]/g)}"`,
  );
  const open = `<${name}${written.join('')}`;
  if (inner.length === 0) return [`${open}/>`];
  if (typeof inner === 'string') return [`${open}>${escaped(inner, /[&<>]/g)}</${name}>`];
  return [`${open}>`, ...inner.map((line) => `  ${line}`), `</${name}>`];
}

function totals(trials: TrialResult[]): Attributes {
  const count = (name: string) => trials.filter(({ outcome }) => ELEMENTS[outcome] === name).length;
  return { tests: trials.length, failures: count('failure'), errors: count('error'), skipped: count('skipped') };
}

function testCase(trial: TrialResult, classname: string, repeats: number): string[] {
  const { cell, repeat, outcome, reason, detail, flags, seconds, dir, checkDetails } = trial;
  const kind = ELEMENTS[outcome];
  const message = `${outcome}${reason ? ` (${reason})` : ''}${detail ? `: ${detail}` : ''}`;
  const failing = Object.entries(checkDetails).flatMap(([check, { failing }]) =>
    failing.map(({ id, status }) => `${check}: ${status}: ${id}`),
  );
  const facts = [...(flags.length > 0 ? [`Flags: ${flags.join(', ')}`] : []), ...(dir ? [`Evidence: ${dir}`] : [])];
  return element('testcase', { classname, name: repeats > 1 ? `${cell} #${repeat}` : cell, time: seconds }, [
    ...(kind ? element(kind, { message, type: kind === 'skipped' ? null : reason }, failing.join('\n')) : []),
    ...(facts.length > 0 ? element('system-out', {}, facts.join('\n')) : []),
  ]);
}

/** One suite an arm, and one case a trial. */
export function toJunit(results: Results, trials: TrialResult[]): string {
  const suites = [...new Set(trials.map(({ arm }) => arm))].flatMap((arm) => {
    const [name, own] = [titleIn(results, arm), trials.filter((trial) => trial.arm === arm)];
    const cases = own.flatMap((trial) => testCase(trial, name, results.run.repeats));
    return element('testsuite', { name, ...totals(own) }, cases);
  });
  const lines = element('testsuites', { name: results.study.name, ...totals(trials) }, suites);
  return `${['<?xml version="1.0" encoding="UTF-8"?>', ...lines].join('\n')}\n`;
}
