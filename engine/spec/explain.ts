import { Ajv, type ErrorObject, type Options } from 'ajv';
import { isRecord } from '../base/json.js';
import { choiceOf } from '../base/text.js';
import { type Path, type ShapeFinding, showPath, showValue } from './finding.js';
import { FORMATS } from './formats.js';
import { likeliestBranch, type Schema, typesOf } from './schema/json-schema.js';
import { closest, suggest } from './suggest.js';

const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  null: 'null',
};

const BOUND_WORDS: Record<string, string> = { '>=': 'at least', '>': 'more than', '<=': 'at most', '<': 'less than' };

const describe = (value: unknown) =>
  Array.isArray(value) ? 'a list' : isRecord(value) ? 'a map' : value === null ? 'empty' : showValue(value);

function wrongType(schema: Schema, value: unknown): { expected: string; remedy?: string } {
  const types = [...new Set(typesOf(schema))].filter((type) => type !== 'null');
  const format = FORMATS[schema.format ?? ''];
  if (format?.remedy && !types.includes('object')) return format;
  const expected = choiceOf(types.map((type) => TYPE_WORDS[type] ?? type));
  if (types.includes('array') && typeof value === 'string') {
    return { expected, remedy: `Write even one item as a list: [${showValue(value)}].` };
  }
  if (types.includes('object') && schema.properties) {
    return { expected, remedy: `Its keys are: ${Object.keys(schema.properties).join(', ')}.` };
  }
  if (types.includes('string')) return { expected, remedy: 'Put the text in quotes.' };
  const isQuotedNumber = typeof value === 'string' && /^(\d+(\.\d+)?|true|false)$/.test(value);
  return { expected, remedy: isQuotedNumber ? 'Write it without quotes.' : undefined };
}

/** One of Ajv's errors in the study's own words. */
function explain(error: ErrorObject, at: Path): ShapeFinding {
  const { keyword, params, propertyName } = error;
  const schema = (error.parentSchema ?? {}) as Schema;
  const path = propertyName === undefined ? at : [...at, propertyName];
  const value = propertyName ?? error.data;
  const subject = propertyName === undefined ? showPath(path) : `A key of ${showPath(at)}`;
  const mustBe = (expected: string, remedy = `Change it to ${expected}.`): ShapeFinding => ({
    path,
    message: `${subject} must be ${expected}, but it is ${describe(value)}.`,
    remedy,
  });

  if (keyword === 'additionalProperties') {
    const key: string = params.additionalProperty;
    const known = Object.keys(schema.properties ?? {});
    const meant = closest(key, known);
    return {
      path: [...path, key],
      message: `${showPath([...path, key])} is not a known key.`,
      remedy: suggest(key, known, 'keys'),
      meant: meant === undefined || Object.hasOwn(value as object, meant) ? undefined : [...path, meant],
    };
  }
  if (keyword === 'required') {
    const key: string = params.missingProperty;
    const property = schema.properties?.[key];
    const addition = property?.const === undefined ? key : `${key}: ${property.const}`;
    const remedy = `Add "${addition}". ${property?.description ?? ''}`.trim();
    return { path: [...path, key], message: `${subject} has no "${key}".`, remedy, isMissing: true };
  }
  if (keyword === 'enum') {
    const known = (error.schema as unknown[]).map(String);
    const meant = typeof value === 'string' ? closest(value, known) : undefined;
    return mustBe(choiceOf(known), meant === undefined ? 'Choose one of these.' : `Did you mean "${meant}"?`);
  }
  if (keyword === 'type' && schema.enum) return explain({ ...error, keyword: 'enum', schema: schema.enum }, at);
  if (keyword === 'type') {
    const { expected, remedy } = wrongType(schema, value);
    return mustBe(expected, remedy);
  }
  const format = keyword === 'format' ? FORMATS[params.format] : undefined;
  if (format) return mustBe(format.expected, format.remedy);
  if (keyword === 'const') return mustBe(showValue(params.allowedValue));
  if (params.comparison)
    return mustBe(
      `${BOUND_WORDS[params.comparison]} ${params.limit}`,
      schema.format === 'share' ? FORMATS.share?.remedy : undefined,
    );
  if (keyword.startsWith('min') && params.limit === 1) {
    return { path, message: `${subject} is empty.`, remedy: 'Give it at least one entry.' };
  }
  const cause = keyword.endsWith('Of') ? 'must fit one of its forms' : error.message;
  return { path, message: `${subject} ${cause}.`, remedy: schema.description ?? 'Change it to fit.' };
}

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
function explainUnion(error: ErrorObject, path: Path, options: Options): ShapeFinding[] {
  const branches = error.schema as Schema[];
  if (branches.every((branch) => branch.const !== undefined)) {
    return [explain({ ...error, keyword: 'enum', schema: branches.map((branch) => branch.const) }, path)];
  }
  const branch = likeliestBranch(branches, error.data);
  if (!branch) return [explain({ ...error, keyword: 'type' }, path)];
  // A branch with a `$ref` cannot be compiled apart from its root.
  const findings = JSON.stringify(branch).includes('"$ref"') ? [] : shapeFindings(branch, error.data, path, options);
  return findings.length > 0 ? findings : [explain(error, path)];
}

/** Every way in which `data`, which lies at `base`, does not fit the schema. Throws if the schema is unsound. */
export function shapeFindings(schema: object, data: unknown, base: Path, options: Options): ShapeFinding[] {
  const validate = new Ajv({ ...options, allErrors: true, verbose: true }).compile(schema);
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
      return isUnion(error) ? explainUnion(error, path, options) : [explain(error, path)];
    });

  // One finding for each key; and a misspelt key is not also a missing one.
  const seen = new Set(findings.flatMap(({ meant }) => (meant ? [JSON.stringify(meant)] : [])));
  return findings.filter(({ path, isMissing }, index) => {
    const id = JSON.stringify(path);
    if (isMissing) return !seen.has(id);
    return index === 0 || JSON.stringify(findings[index - 1]?.path) !== id;
  });
}
