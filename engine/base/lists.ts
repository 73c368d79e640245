/** Groups keep the order in which their first items appear. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export const distinct = <T extends string>(items: readonly T[]): T[] => [...new Set(items)];

export const when = <T>(applies: boolean, item: T): T[] => (applies ? [item] : []);
