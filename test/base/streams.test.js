import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Redactor } from '../../engine/base/redactor.js';
import { Output } from '../../engine/sandbox/output.js';

const SEEDED = { seed: 7, numRuns: 3000 };
// A small alphabet makes secrets overlap each other and straddle chunks.
const words = (limits) => fc.string({ unit: fc.constantFrom('a', 'b', '"'), ...limits });
const chunks = fc.array(words({ maxLength: 9 }), { maxLength: 12 });

function redactorOf(secrets) {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.add(secret);
  return redactor;
}

test('a stream is redacted as the whole would be, wherever its chunks end', () => {
  const secrets = fc.array(words({ minLength: 4, maxLength: 7 }), { minLength: 1, maxLength: 3 });
  const property = fc.property(secrets, chunks, (values, parts) => {
    const redactor = redactorOf(values);
    const stream = redactor.stream();
    const text = Buffer.concat([...parts.map((part) => stream.push(Buffer.from(part))), stream.end()]).toString();
    expect(text).toBe(redactor.text(parts.join('')));
    for (const secret of values) expect(text).not.toContain(secret);
  });
  fc.assert(property, SEEDED);
});

test('a long secret is redacted in the keys of JSON as in its values', () => {
  const redacted = redactorOf(['a-long-dummy-key']).json({
    list: [{ 'a a-long-dummy-key': 'a-long-dummy-key' }],
    none: null,
  });
  expect(redacted).toEqual({ list: [{ 'a [redacted]': '[redacted]' }], none: null });
});

test('output keeps its head and tail, and counts every byte that it cuts', () => {
  const property = fc.property(fc.integer({ min: 1, max: 20 }), chunks, (half, parts) => {
    const output = new Output(new Redactor(), half * 2);
    for (const part of parts) output.push(Buffer.from(part));
    const whole = parts.join('');
    const cut = Math.max(0, whole.length - half * 2);
    expect(output.end()).toBe(cut ? `${whole.slice(0, half)}\n[${cut} bytes cut]\n${whole.slice(-half)}` : whole);
    expect(output.cut).toBe(cut);
  });
  fc.assert(property, SEEDED);
});
