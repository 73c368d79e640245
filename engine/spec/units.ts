const SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };
const NUMBER = String.raw`\d+(?:\.\d+)?`;

export const DURATION = new RegExp(`^(?:${NUMBER}|(?:${NUMBER} ?(?:ms|s|m|h|d) ?)+)$`);
export const TOKENS = new RegExp(`^(${NUMBER}) ?([kKM]?)$`);
export const SIZE = new RegExp(`^(${NUMBER}) ?(?:([kKmMgGtT])([iI]?)([bB]?)|[bB]?)$`);

/** The seconds in `45m`, `1h30m`, `500ms` or `90`; null for anything else. */
export function parseDuration(text: string): number | null {
  if (!DURATION.test(text)) return null;
  const parts = [...text.matchAll(/([\d.]+) ?([a-z]*)/g)];
  const seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (SECONDS[unit || 's'] ?? 1), 0);
  // Rounded, so that 1.1h and 66m are the same number.
  return Math.round(seconds * 1e6) / 1e6;
}

/** The count in `20M`, `500k` or `1200`; null for anything else. */
export function parseTokens(text: string): number | null {
  const [, amount, unit] = TOKENS.exec(text) ?? [];
  if (amount === undefined) return null;
  return Number(`${amount}e${unit === 'M' ? 6 : unit ? 3 : 0}`);
}

/** The bytes in `4GiB` or `500MB`; null for anything else. As for Docker, `4g` means `4GiB`. */
export function parseSize(text: string): number | null {
  const [, amount, prefix, binary, bytes] = SIZE.exec(text) ?? [];
  if (amount === undefined) return null;
  const power = prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.round(Number(amount) * (bytes && !binary ? 1000 : 1024) ** power);
}

/** A size in the unit that it was most likely written in. */
export function formatSize(bytes: number): string {
  const exact = (['GiB', 'GB', 'MiB', 'MB'] as const).find((unit) => bytes % (parseSize(`1${unit}`) as number) === 0);
  const unit = exact ?? 'MiB';
  return `${Number((bytes / (parseSize(`1${unit}`) as number)).toFixed(1))} ${unit}`;
}
