import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listOf, oneLine, percent, plain, plural } from '../../engine/base/text.js';

test('plain drops colours, titles, hyperlinks and carriage returns, and keeps newlines', () => {
  expect(plain('\x1b[31mred\x1b[0m\r\n\x1b]0;title\x07a\tb\x1b]8;;x\x1b\\link\x9b2J\x00\u202e')).toBe('red\na blink');
});

test('a sequence that is never closed cannot hide the text after it', () => {
  expect(plain('\x1b]0;the rest')).toContain('the rest');
});

test('no control character survives plain', () => {
  const unit = fc.constantFrom(...'\x1b\x9b\x9d\x07\x08\r[]\\0;ma\n');
  const property = fc.property(fc.string({ unit }), (text) => !/\p{Cc}/u.test(plain(text).replaceAll('\n', '')));
  fc.assert(property, { seed: 1 });
});

test('a cut line ends in an ellipsis and never in half a character', () => {
  expect(oneLine('a\n b')).toBe('a b');
  expect(oneLine('ab😀cd', 4)).toBe('ab…');
});

test('counts agree with their nouns, and long lists say how many are left', () => {
  expect([plural(1, 'cell'), plural(0, 'cell'), plural(2, 'retry'), plural(2, 'pass'), plural(2, 'key')]).toEqual([
    '1 cell',
    '0 cells',
    '2 retries',
    '2 passes',
    '2 keys',
  ]);
  expect([listOf(['a']), listOf([...'abc'], 2), listOf([...'abcd'], 2)]).toEqual([
    'a',
    'a, b and c',
    'a, b and 2 more',
  ]);
});

test('only none reads as 0%, and only all as 100%', () => {
  expect([0, 0.0001, 0.25, 2 / 3, 0.9999, 1].map(percent)).toEqual(['0%', '<0.1%', '25%', '66.7%', '>99.9%', '100%']);
});
