import { FORMATS } from '../formats.js';
import { type Schema, typesOf } from './json-schema.js';

const mapValues = (map: Record<string, Schema>, change: (schema: Schema, key: string) => Schema) =>
  Object.fromEntries(Object.entries(map).map(([key, schema]) => [key, change(schema, key)]));

const withTypes = (schema: Schema, more: string[]): Schema => ({
  ...schema,
  type: [...new Set([...typesOf(schema), ...more])],
});

/** Other validators know none of our formats, and read `base: 1234567` or `CI: true` as YAML does. */
function portable({ format, ...schema }: Schema): Schema {
  const pattern = format === undefined ? undefined : FORMATS[format]?.pattern;
  if (pattern) schema.pattern = pattern.source;
  if (schema.properties) schema.properties = mapValues(schema.properties, portable);
  if (schema.items) schema.items = portable(schema.items);
  if (schema.propertyNames) schema.propertyNames = { ...portable(schema.propertyNames), type: 'string' };
  if (typeof schema.additionalProperties === 'object') {
    schema.additionalProperties = portable(schema.additionalProperties);
  }
  const types = typesOf(schema);
  const isFreeText = types.includes('string') && !schema.enum && !types.some((type) => /number|integer/.test(type));
  if (!isFreeText || format === 'network') return schema;
  return withTypes(schema, format === undefined || format === 'env-value' ? ['number', 'boolean'] : ['number']);
}

/** A study that extends another may leave any key of a map out, or remove it with null. Lists come whole. */
function partial({ required: _, ...schema }: Schema): Schema {
  const removable = (inner: Schema): Schema => ({
    ...withTypes(partial(inner), ['null']),
    ...(inner.enum && { enum: [...inner.enum, null] }),
  });
  if (schema.properties) schema.properties = mapValues(schema.properties, removable);
  if (typeof schema.additionalProperties === 'object') {
    schema.additionalProperties = removable(schema.additionalProperties);
  }
  return schema;
}

/** Only what `partial` takes away: the keys that must be there. */
function requirements({ type, required, properties = {}, additionalProperties }: Schema): Schema | undefined {
  const inner = Object.entries(properties).map(([key, schema]) => [key, requirements(schema)] as const);
  const each = typeof additionalProperties === 'object' ? requirements(additionalProperties) : undefined;
  if (!required && !each && inner.every(([, schema]) => !schema)) return undefined;
  const kept = inner.filter(([key, schema]) => schema || required?.includes(key));
  return {
    type,
    required,
    properties: Object.fromEntries(kept.map(([key, schema]) => [key, schema ?? {}])),
    additionalProperties: each,
  };
}

/** The loader's schema as plain, standard JSON Schema. */
export function publish(schema: Schema): Record<string, unknown> {
  const whole = portable(schema);
  const published = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A fairtrial study',
    ...partial(whole),
    if: { properties: { extends: {} }, required: ['extends'] },
    else: requirements(whole),
  };
  return JSON.parse(JSON.stringify(published));
}
