export type Path = (string | number)[];

/** A problem that knows its key, but not yet its line. */
export interface Finding {
  path: Path;
  message: string;
  remedy?: string;
  rule?: string;
  /** Other keys that it was concluded from. If one of them is malformed, it is only an echo of that problem. */
  needs?: Path[];
}

/** Such as `cells[0].tags["a.b"]`, which `--set` reads too. */
export function showPath(path: Path): string {
  const parts = path.map((part, index) => {
    if (typeof part === 'number') return `[${part}]`;
    return /^[\w-]+$/.test(part) ? `${index > 0 ? '.' : ''}${part}` : `[${JSON.stringify(part)}]`;
  });
  return parts.join('') || 'The study';
}

export const startsWith = (path: Path, prefix: Path): boolean => prefix.every((part, index) => part === path[index]);

/** A user's value in a message: quoted, on one line and short. */
export function showValue(value: unknown): string {
  const text = typeof value === 'number' ? String(value) : (JSON.stringify(value) ?? 'nothing');
  return text.length > 80 ? `${text.slice(0, 79)}…` : text;
}

export const listOf = (items: string[], word = 'and'): string =>
  items.length > 1 ? `${items.slice(0, -1).join(', ')} ${word} ${items.at(-1)}` : items.join('');
