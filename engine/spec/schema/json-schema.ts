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
