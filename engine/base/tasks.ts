/** Runs `task` on each item, `width` at a time and in order. After an error no more start, and the first is thrown. */
export async function inParallel<T>(items: Iterable<T>, width: number, task: (item: T) => Promise<void>) {
  const queue = items[Symbol.iterator]();
  const errors: unknown[] = [];
  const lane = async () => {
    for (let next = queue.next(); !next.done && errors.length === 0; next = queue.next()) {
      await task(next.value).catch((error) => errors.push(error));
    }
  };
  await Promise.all(Array.from({ length: width }, lane));
  if (errors.length > 0) throw errors[0];
}

/** Makes each key's value once, however many ask for it. A failure is not remembered. */
export class Once<V> {
  readonly #made = new Map<string, Promise<V>>();

  get(key: string, make: () => Promise<V>): Promise<V> {
    const known = this.#made.get(key);
    if (known) return known;
    const value = make();
    this.#made.set(key, value);
    value.catch(() => this.#made.delete(key));
    return value;
  }

  /** Forgets a key, and returns what it had. */
  take(key: string): Promise<V> | undefined {
    const value = this.#made.get(key);
    this.#made.delete(key);
    return value;
  }
}
