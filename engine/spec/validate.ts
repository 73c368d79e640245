import { sha256 } from '../base/digest.js';
import { mapValues } from '../base/json.js';
import type { Path, ShapeFinding } from './finding.js';
import { FORMATS, fitsFormat } from './formats.js';

export const formats = mapValues(FORMATS, (format) => (text: string) => fitsFormat(format, text));

/** Each validator runs about once, so compiling it must be cheap: no meta-schema and no optimising. */
export const AJV_OPTIONS = {
  strict: false,
  strictNumbers: true,
  ownProperties: true,
  meta: false,
  validateSchema: false,
  addUsedSchema: false,
  logger: false,
  code: { optimize: false },
  formats,
} as const;

export const keyOfSchema = (schema: object): string => sha256(JSON.stringify(schema));

/** The build fills this with validators of the study and of the built-in steps. See `scripts/start-up.mjs`. */
export const precompiled = new Map<string, () => (data: unknown) => boolean>();

/**
 * Every way in which `data`, which lies at `base`, does not fit the schema. Throws if the schema is unsound. Ajv is
 * loaded only to explain a mistake, or for the schema of a user's step.
 */
export async function checkShape(schema: object, data: unknown, base: Path): Promise<ShapeFinding[]> {
  if (precompiled.get(keyOfSchema(schema))?.()(data)) return [];
  return (await import('./explain.js')).shapeFindings(schema, data, base, AJV_OPTIONS);
}
