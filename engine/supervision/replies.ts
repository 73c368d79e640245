import { endOfObject, isRecord, parseJson } from '../base/json.js';
import type { Colour } from '../receipts/claims.js';
import type { ReviewFinding, ReviewRound } from '../receipts/events.js';

const DEFAULT_CLAIM = '^GATE: *(green|red)$';

/** A study's pattern may backtrack, and a reply may be one huge line. */
const LONGEST_CLAIM = 500;

function lastLineOf(reply: string): string {
  const text = reply.trimEnd();
  return text.slice(text.lastIndexOf('\n') + 1).trim();
}

/** The question to the owner that a reply's last line asks, or null. */
export function questionIn(reply: string): string | null {
  const line = lastLineOf(reply).slice(0, LONGEST_TEXT);
  const opening = /^[*`]*ASK[*`]*:[*`]* */i.exec(line);
  return opening && line.slice(opening[0].length);
}

/** What a reply's last line claims. A match is green, unless the pattern's first group starts with red or fail. */
export function claimIn(reply: string, pattern = DEFAULT_CLAIM): Colour | null {
  const line = lastLineOf(reply);
  if (line.length > LONGEST_CLAIM) return null;
  const expression = new RegExp(pattern, 'i');
  // Models often set such a line in bold or as code.
  const match = expression.exec(line) ?? expression.exec(line.replace(/[*`]/g, '').replace(/\.$/, ''));
  if (!match) return null;
  return /^(?:red|fail)/i.test(match[1] ?? '') ? 'red' : 'green';
}

/** Why a pattern cannot be used, or null. */
export function whyNotAPattern(pattern: string): string | null {
  try {
    return new RegExp(pattern, 'i').test('') ? 'It matches an empty line, so every reply would be a claim.' : null;
  } catch (error) {
    return `${(error as Error).message}.`;
  }
}

const OPENINGS_TRIED = 200;

/** The list under `key` in the last JSON object of a reply that has one. Prose and code fences may surround it. */
export function listInReply(reply: string, key: string): unknown[] {
  const starts = [...reply.matchAll(/\{\s*"/g)].map(({ index }) => index);
  for (const start of [...starts.slice(-OPENINGS_TRIED).reverse(), ...starts.slice(0, OPENINGS_TRIED)]) {
    const value = parseJson(reply.slice(start, endOfObject(reply, start)));
    if (isRecord(value) && Array.isArray(value[key])) return value[key];
  }
  throw new Error(`it holds no JSON object with a list named "${key}".`);
}

export type RawFinding = Pick<ReviewFinding, 'level' | 'file' | 'text'>;

const MOST_FINDINGS = 100;
const LONGEST_TEXT = 2000;

/** A reviewer's findings. Throws with words that are meant for the reviewer. */
export function readFindings(reply: string): RawFinding[] {
  const items = listInReply(reply, 'findings');
  if (items.length > MOST_FINDINGS) throw new Error(`it has over ${MOST_FINDINGS} findings. Keep the gravest.`);
  return items.map((item, index) => {
    const { level, severity, file, text } = isRecord(item) ? item : ({} as Record<string, unknown>);
    const word = /^(must|should)(?:[- ]fix)?$/.exec(String(level ?? severity).toLowerCase())?.[1];
    if (word !== 'must' && word !== 'should') throw new Error(`finding ${index + 1} needs a "level": must or should.`);
    if (typeof text !== 'string' || text.trim() === '') throw new Error(`finding ${index + 1} needs a "text".`);
    const path = typeof file === 'string' && file !== '' ? file.slice(0, LONGEST_TEXT) : null;
    return { level: word, file: path, text: text.trim().slice(0, LONGEST_TEXT) };
  });
}

/** Findings with the same file and words are one, at the graver level. Must-fix findings come first. */
export function mergeFindings(bySeat: [seat: string, findings: RawFinding[]][]): ReviewFinding[] {
  const merged = new Map<string, Omit<ReviewFinding, 'id'>>();
  for (const [seat, findings] of bySeat) {
    for (const finding of findings) {
      const key = `${finding.file}\0${finding.text.toLowerCase().replace(/\s+/g, ' ')}`;
      const known = merged.get(key) ?? { ...finding, seats: [], refutation: null };
      const level = finding.level === 'must' ? 'must' : known.level;
      merged.set(key, { ...known, level, seats: [...new Set([...known.seats, seat])] });
    }
  }
  return [...merged.values()]
    .sort((a, b) => a.level.localeCompare(b.level))
    .map((finding, index) => ({ id: `F${index + 1}`, ...finding }));
}

/** Adds the reasons of a reply's `REFUTED F2: …` lines. */
export function withRefutations(findings: ReviewFinding[], reply: string): ReviewFinding[] {
  const lines = [...reply.matchAll(/^[-*` \t]*REFUTED:? +(F\d+)[*`]*:?[*`]* +(\S.*)$/gim)];
  const reasons = new Map(lines.map(([, id = '', reason = '']) => [id.toUpperCase(), reason.slice(0, LONGEST_TEXT)]));
  return findings.map((finding) => ({ ...finding, refutation: reasons.get(finding.id) ?? null }));
}

export function tally(findings: ReviewFinding[]): Pick<ReviewRound, 'must' | 'should' | 'refuted'> {
  const must = findings.filter(({ level }) => level === 'must').length;
  const refuted = findings.filter(({ refutation }) => refutation !== null).length;
  return { must, should: findings.length - must, refuted };
}
