import { Type } from '@sinclair/typebox';
import { Nullable } from '../../base/shape.js';

/* Shapes that the topics of the results schema share. */

export const Text = Type.String();
export const Texts = Type.Array(Text);
export const Count = Type.Integer({ minimum: 0 });
export const Amount = Nullable(Type.Number());

/** Low, then high. */
export const Range = Type.Unsafe<[number, number]>({
  type: 'array',
  items: { type: 'number' },
  minItems: 2,
  maxItems: 2,
});

export const amount = (description: string) => Nullable(Type.Number(), { description });
export const count = (description: string) => Type.Integer({ minimum: 0, description });
export const flag = (description: string) => Type.Boolean({ description });
export const texts = (description: string) => Type.Array(Text, { description });
