/** The end of a program's output, on one line, for a message. */
export function lastWords(output: string, limit = 400): string {
  const words = output
    .slice(-4 * limit)
    .replace(/\s+/g, ' ')
    .trim();
  return words.length > limit ? `…${words.slice(-limit)}` : words;
}
