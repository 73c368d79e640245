import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { endIdleShells, runInShell, runQuietly, suitsShell } from '../../engine/base/shell-pool.js';
import { tempDir } from '../support/files.js';

afterAll(endIdleShells);

test('any text without NUL reaches a program unchanged as its argument, variable and input', async () => {
  const piece = fc.oneof(fc.constantFrom(...`'"\\$\`%\n;#- `), fc.string({ unit: 'grapheme', maxLength: 3 }));
  const text = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join('').replaceAll('\0', ''));
  const echo = ['/bin/sh', '-c', '{ printf "%s|%s|" "$1" "$VALUE"; cat; } >&2; echo dropped; exit 3', 'sh'];
  const file = join(tempDir(), `it's "$input"`);
  const property = fc.asyncProperty(text, text, text, async (word, VALUE, input) => {
    writeFileSync(file, input);
    const result = await runQuietly([...echo, word], { VALUE, PATH: '/usr/bin:/bin' }, file);
    expect(result).toEqual({ exitCode: 3, stderr: [word, VALUE, input].join('|') });
  });
  await fc.assert(property, { seed: 12, numRuns: 40 });
});

test('what a shell would change or refuse does not suit one', () => {
  const unsuitable = [
    [['a\0b'], {}],
    [['x'.repeat(200_000)], {}],
    [[], { 'a-b': '' }],
    [[], { UID: '1' }],
  ];
  expect(unsuitable.map(([argv, env]) => suitsShell(argv, env))).toEqual(Array(4).fill(false));
});

test('a shell that dies is an error, and the next command gets another', async () => {
  await expect(runInShell('kill -9 $$')).rejects.toThrow('A shell of the engine ended with SIGKILL');
  expect(await runInShell('true')).toBe(0);
});
