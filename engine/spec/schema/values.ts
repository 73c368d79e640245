import { type SchemaOptions, type TSchema, Type } from '@sinclair/typebox';
import { Closed, MapOf } from '../../base/shape.js';

/*
 * The pieces that the study's schema and steps' options share. A `format` names an entry of `formats.ts`, which
 * resolves the value before anything else sees it. The static types are therefore those of the resolved value.
 */

/** A choice between schemas of different JSON types, without `anyOf`: each keyword binds its own type only. */
export const Either = <A extends TSchema, B extends TSchema>(a: A, b: B, options: SchemaOptions = {}) =>
  Type.Unsafe<A['static'] | B['static']>({ ...a, ...b, type: [a.type, b.type].flat(), ...options });

export const OrNull = <T extends TSchema>(value: T, options: SchemaOptions = {}) => Either(value, Type.Null(), options);

export const Text = (description: string, options: SchemaOptions = {}) =>
  Type.String({ format: 'text', description, ...options });

export const TextList = (description: string, options: SchemaOptions = {}) =>
  Type.Array(Type.String({ format: 'text' }), { description, ...options });

export const Count = (description: string, options: SchemaOptions = {}) =>
  Type.Integer({ minimum: 1, description, ...options });

export const Name = (options: SchemaOptions = {}) => Type.String({ format: 'name', ...options });

/** A map whose keys become folder names. */
export const Named = <T extends TSchema>(value: T, options: SchemaOptions = {}) =>
  MapOf(value, { propertyNames: Name(), ...options });

/** Written as `45m`, `1h30m`, `500ms` or a number; resolved to seconds. */
export const Duration = (options: SchemaOptions = {}) =>
  Type.Unsafe<number>({ type: ['string', 'number'], format: 'duration', minimum: 0, ...options });

export const Timeout = (description: string) => Duration({ exclusiveMinimum: 0, description });

/** Written as `20M`, `500k` or a number. */
export const Tokens = (options: SchemaOptions = {}) =>
  Type.Unsafe<number>({ type: ['string', 'integer'], format: 'tokens', minimum: 1, ...options });

/** Written as `4GiB`, `500MB` or a number; resolved to bytes. A small number was surely meant with a unit. */
export const Size = (description: string) =>
  Type.Unsafe<number>({ type: ['string', 'integer'], format: 'size', minimum: 1_000_000, description });

/** A number, a duration or a count such as `20M`. */
export const Quantity = (options: SchemaOptions = {}) =>
  Type.Unsafe<number>({ type: ['string', 'number'], format: 'quantity', ...options });

/** A path that must be pinned; resolved to its path under `$TRIAL_INPUTS`. */
export const InputPath = (options: SchemaOptions = {}) => Type.String({ format: 'input', ...options });

export const InputFileSchema = (options: SchemaOptions = {}) =>
  Closed({ file: InputPath({ description: 'A file in "inputs", relative to this study file.' }) }, options);

/** Inline text, or `{ file }`. */
export const Prompt = (options: SchemaOptions = {}) =>
  Either(Type.String({ format: 'text' }), InputFileSchema(), options);

export const Commit = (description: string) => Type.String({ format: 'commit', description });

export const Env = (description: string) =>
  MapOf(Type.String({ format: 'env-value' }), { propertyNames: Type.String({ format: 'env-name' }), description });

export const Mounts = (description: string) => Type.Array(Type.String({ format: 'host-path' }), { description });

export const NetworkSchema = (description: string) =>
  Either(
    Type.Unsafe<'none' | 'host'>({ type: 'string', format: 'network', examples: ['none', 'host'] }),
    Type.Array(Type.String({ format: 'host' })),
    { description },
  );
