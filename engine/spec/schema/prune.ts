import { isRecord } from '../../base/json.js';

/**
 * A schema without the parts that none of these values reaches, and so with the same verdict on them. Compiling the
 * whole study schema would be half of a command's start-up. The schema must have no `$ref`.
 */
export function prune(schema: unknown, values: unknown[]): unknown {
  if (!isRecord(schema)) return schema;
  if (values.length === 0) return true;
  const { properties, additionalProperties, items, anyOf } = schema;
  const entries = values.filter(isRecord).flatMap(Object.entries);
  const under = (wanted: (key: string) => boolean) => entries.filter(([key]) => wanted(key)).map(([, value]) => value);
  const pruned = { ...schema };
  if (isRecord(properties)) {
    const parts = Object.entries(properties).map(([name, part]) => [
      name,
      prune(
        part,
        under((key) => key === name),
      ),
    ]);
    pruned.properties = Object.fromEntries(parts);
  }
  if (additionalProperties)
    pruned.additionalProperties = prune(
      additionalProperties,
      under(() => true),
    );
  if (items) pruned.items = prune(items, values.filter(Array.isArray).flat());
  if (Array.isArray(anyOf)) pruned.anyOf = anyOf.map((branch) => prune(branch, values));
  return pruned;
}
