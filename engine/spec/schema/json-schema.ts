import { mapValues } from '../../base/json.js';
import { FORMATS } from '../formats.js';

/** The part of JSON Schema that the loader reads itself. Ajv reads the rest. */
export interface Schema {
  type?: string | string[];
  format?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  propertyNames?: Schema;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  description?: string;
  pattern?: string;
}

export const branchesOf = (schema: Schema): Schema[] | undefined => schema.anyOf ?? schema.oneOf;

/** The JSON types that a schema takes. None means any. */
export const typesOf = (schema: Schema): string[] =>
  schema.type === undefined ? (branchesOf(schema) ?? []).flatMap(typesOf) : [schema.type].flat();

export function takes(schema: Schema, value: unknown): boolean {
  const types = typesOf(schema);
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return types.length === 0 || types.includes(type) || (type === 'number' && types.includes('integer'));
}

/** Of a union, the branch that the author most likely meant: of the right type, and knowing most of the keys. */
export function likeliestBranch(branches: Schema[], value: unknown): Schema | undefined {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  const known = (branch: Schema) => keys.filter((key) => Object.hasOwn(branch.properties ?? {}, key)).length;
  return branches.filter((branch) => takes(branch, value)).sort((a, b) => known(b) - known(a))[0];
}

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
