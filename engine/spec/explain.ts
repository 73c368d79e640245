import type { ErrorObject } from 'ajv';
import { isRecord } from '../base/json.js';
import { type Finding, listOf, type Path, showPath, showValue } from './finding.js';
import { FORMATS } from './formats.js';
import { type Schema, typesOf } from './schema/json-schema.js';
import { closest, suggest } from './suggest.js';

export interface ShapeFinding extends Finding {
  /** For a misspelt key: the one that was probably meant. */
  meant?: Path;
  isMissing?: boolean;
}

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
  const expected = listOf(
    types.map((type) => TYPE_WORDS[type] ?? type),
    'or',
  );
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
export function explain(error: ErrorObject, at: Path): ShapeFinding {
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
    return mustBe(listOf(known, 'or'), meant === undefined ? 'Choose one of these.' : `Did you mean "${meant}"?`);
  }
  if (keyword === 'type' && schema.enum) return explain({ ...error, keyword: 'enum', schema: schema.enum }, at);
  if (keyword === 'type') {
    const { expected, remedy } = wrongType(schema, value);
    return mustBe(expected, remedy);
  }
  const format = keyword === 'format' ? FORMATS[params.format] : undefined;
  if (format) return mustBe(format.expected, format.remedy);
  if (keyword === 'const') return mustBe(showValue(params.allowedValue));
  if (params.comparison) return mustBe(`${BOUND_WORDS[params.comparison]} ${params.limit}`);
  if (keyword.startsWith('min') && params.limit === 1) {
    return { path, message: `${subject} is empty.`, remedy: 'Give it at least one entry.' };
  }
  const cause = keyword.endsWith('Of') ? 'must fit one of its forms' : error.message;
  return { path, message: `${subject} ${cause}.`, remedy: schema.description ?? 'Change it to fit.' };
}
