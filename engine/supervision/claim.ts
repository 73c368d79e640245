import type { Colour } from '../receipts/claims.js';

const DEFAULT_CLAIM = '^GATE: *(green|red)$';

/** A study's pattern may backtrack, and a reply may be one huge line. */
const LONGEST_CLAIM = 500;

/** What a reply's last line claims. A match is green, unless the pattern's first group starts with red or fail. */
export function claimIn(reply: string, pattern = DEFAULT_CLAIM): Colour | null {
  const text = reply.trimEnd();
  const line = text.slice(text.lastIndexOf('\n') + 1).trim();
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
