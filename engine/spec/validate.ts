import { Ajv, type ErrorObject } from 'ajv';
import { explain, type ShapeFinding } from './explain.js';
import type { Path } from './finding.js';
import { FORMATS, fitsFormat } from './formats.js';
import { likeliestBranch, type Schema } from './schema/json-schema.js';
import { prune } from './schema/prune.js';

// Each validator runs about once, so compiling it must be cheap: no meta-schema and no optimising.
const ajv = new Ajv({
  allErrors: true,
  verbose: true,
  strict: false,
  strictNumbers: true,
  ownProperties: true,
  meta: false,
  validateSchema: false,
  addUsedSchema: false,
  logger: false,
  code: { optimize: false },
  formats: Object.fromEntries(
    Object.entries(FORMATS).map(([name, format]) => [name, (text: string) => fitsFormat(format, text)]),
  ),
});

const isUnion = ({ keyword }: ErrorObject) => keyword === 'anyOf' || keyword === 'oneOf';

function pathOf(pointer: string, data: unknown): Path {
  let value = data;
  return pointer
    .split('/')
    .slice(1)
    .map((part) => {
      const key = Array.isArray(value) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~');
      value = (value as Record<string | number, unknown> | undefined)?.[key];
      return key;
    });
}

/** Ajv lists what is wrong with every branch of a union. Only the one that the author meant is of use. */
function explainUnion(error: ErrorObject, path: Path): ShapeFinding[] {
  const branches = error.schema as Schema[];
  if (branches.every((branch) => branch.const !== undefined)) {
    return [explain({ ...error, keyword: 'enum', schema: branches.map((branch) => branch.const) }, path)];
  }
  const branch = likeliestBranch(branches, error.data);
  if (!branch) return [explain({ ...error, keyword: 'type' }, path)];
  // A branch with a `$ref` cannot be compiled apart from its root.
  const findings = JSON.stringify(branch).includes('"$ref"') ? [] : checkShape(branch, error.data, path);
  return findings.length > 0 ? findings : [explain(error, path)];
}

/** The quick answer, for a large schema with no `$ref`. */
export const fits = (schema: object, data: unknown): boolean => ajv.compile(prune(schema, [data]) as object)(data);

/** Every way in which `data`, which lies at `base`, does not fit the schema. Throws if the schema is unsound. */
export function checkShape(schema: object, data: unknown, base: Path): ShapeFinding[] {
  const validate = ajv.compile(schema);
  if (validate(data)) return [];
  const errors = [...(validate.errors ?? [])];
  const unions = errors.filter(isUnion);
  const isNoise = (error: ErrorObject) =>
    error.keyword === 'propertyNames' ||
    error.keyword === 'if' ||
    unions.some(({ schemaPath }) => error.schemaPath.startsWith(`${schemaPath}/`));
  const findings = errors
    .filter((error) => !isNoise(error))
    .flatMap((error) => {
      const path = [...base, ...pathOf(error.instancePath, data)];
      return isUnion(error) ? explainUnion(error, path) : [explain(error, path)];
    });

  // One finding for each key; and a misspelt key is not also a missing one.
  const seen = new Set(findings.flatMap(({ meant }) => (meant ? [JSON.stringify(meant)] : [])));
  return findings.filter(({ path, isMissing }, index) => {
    const id = JSON.stringify(path);
    if (isMissing) return !seen.has(id);
    return index === 0 || JSON.stringify(findings[index - 1]?.path) !== id;
  });
}
