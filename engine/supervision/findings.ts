import { listInReply } from '../agents/reply.js';
import { isRecord } from '../base/json.js';
import type { ReviewFinding, ReviewRound } from '../receipts/review.js';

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
