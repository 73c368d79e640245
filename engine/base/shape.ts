import { type ObjectOptions, type TProperties, type TSchema, Type } from '@sinclair/typebox';

/** An object that refuses unknown keys. */
export const Closed = <P extends TProperties>(properties: P, options: ObjectOptions = {}) =>
  Type.Object(properties, { additionalProperties: false, ...options });

export const OneOf = <const V extends readonly string[]>(values: V, options: ObjectOptions = {}) =>
  Type.Unsafe<V[number]>({ type: 'string', enum: values, ...options });

export const MapOf = <T extends TSchema>(value: T, options: ObjectOptions = {}) =>
  Type.Unsafe<Record<string, T['static']>>({ type: 'object', additionalProperties: value, ...options });

/** `null` always means unknown. */
export const Nullable = <T extends TSchema>(value: T, options: ObjectOptions = {}) =>
  Type.Union([value, Type.Null()], options);
