import { Closed } from '../engine/base/shape.js';
import { defineStep, ok, reject } from '../engine/step/index.js';

export const blindPrompt = defineStep({
  name: 'blind-prompt',
  stage: 'cell',
  options: Closed({}),
  async run({ cell, readChange }) {
    if (!cell.oracle) return ok();
    const { isSourceFile, parseChange, quoteFinder } = await import('../engine/syntax/index.js');
    const files = (await readChange(cell.oracle)).filter(({ path }) => isSourceFile(path));
    const quoted = quoteFinder(await parseChange(files))(cell.prompt);
    const [first] = quoted;
    if (!first) return ok();
    const detail = `The prompt quotes the oracle's change to ${first.path}: ${first.line} Describe the behaviour instead.`;
    return reject('prompt-leaks-oracle', detail, { data: quoted.map(({ path, line }) => ({ path, line })) });
  },
});
