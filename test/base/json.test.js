import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonInPieces } from '../../engine/base/json.js';

test('JSON in pieces is the text that it would be in one', () => {
  const inner = fc.oneof(fc.jsonValue(), fc.constant({ list: [] }), fc.constant('\n  "list": ['));
  const property = fc.property(inner, fc.array(inner), inner, (before, list, after) => {
    const value = { before, list, after };
    expect([...jsonInPieces(value, 'list')].join('')).toBe(`${JSON.stringify(value, null, 2)}\n`);
  });
  fc.assert(property, { seed: 8 });
});
