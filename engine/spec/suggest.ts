/** Edits from one word to another, where swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, column) => column)];
  const at = (row: number, column: number) => rows[row]?.[column] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : i + j;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]), swapped));
    }
  }
  return at(a.length, b.length);
}

/** The known word that `typed` is most likely a slip for. */
export function closest(typed: string, known: string[]): string | undefined {
  const allowed = Math.min(3, Math.max(1, Math.floor(typed.length / 3)));
  return known
    .filter((word) => Math.abs(word.length - typed.length) <= allowed)
    .map((word) => ({ word, edits: distance(typed.toLowerCase(), word.toLowerCase()) }))
    .filter(({ edits }) => edits <= allowed)
    .sort((a, b) => a.edits - b.edits)[0]?.word;
}

/** A remedy for an unknown word: the likely one, or else the choice. `plural` names them, as in "keys". */
export function suggest(typed: string, known: string[], plural: string): string {
  const word = closest(typed, known);
  if (word !== undefined) return `Did you mean "${word}"?`;
  if (known.length === 0) return `There are no ${plural} here. Remove it.`;
  return `The ${plural} are: ${known.slice(0, 30).join(', ')}${known.length > 30 ? ', …' : ''}.`;
}
