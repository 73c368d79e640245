import { Closed } from '../engine/base/shape.js';
import { quotedImplementation } from '../engine/checks/quotes.js';
import { parsePatch } from '../engine/git/patch.js';
import { defineStep, ok, reject } from '../engine/step/index.js';

export const blindPrompt = defineStep({
  name: 'blind-prompt',
  stage: 'cell',
  options: Closed({}),
  async run({ cell, readBase }) {
    if (!cell.oracle) return ok();
    const files = parsePatch(cell.oracle.source);
    const base = await readBase(files.map(({ path }) => path));
    const quoted = quotedImplementation(cell.prompt, files, (path) => base[path] ?? '');
    const [first] = quoted;
    if (!first) return ok();
    const detail = `The prompt quotes the oracle's change to ${first.path}: ${first.line} Describe the behaviour instead.`;
    return reject('prompt-leaks-oracle', detail, { data: quoted.map(({ path, line }) => ({ path, line })) });
  },
});
