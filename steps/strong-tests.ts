import { type Static, Type } from '@sinclair/typebox';
import { sha256 } from '../engine/base/digest.js';
import { Closed } from '../engine/base/shape.js';
import { listOf, percent, plural } from '../engine/base/text.js';
import { defineStep, ok, reject } from '../engine/step/index.js';
import { type Outcome, variantsOf } from './variants.js';

const Options = Closed({
  min: Type.Optional(
    Type.Number({ minimum: 0, maximum: 1, description: 'The share of the wrong variants that the tests must catch.' }),
  ),
  runs: Type.Integer({ minimum: 1, maximum: 1000, default: 12, description: 'The most variants to try.' }),
  seed: Type.Integer({ default: 1, description: 'Chooses the variants, if there are more than `runs`.' }),
});

const notMeasured = (why: string) => ok({ strength: null, notes: [`The tests' strength was not measured. ${why}`] });

export const strongTests = defineStep({
  name: 'strong-tests',
  stage: 'cell',
  options: Options,
  async run(context, { min, runs, seed }: Static<typeof Options>) {
    const variants = await variantsOf(context);
    if (typeof variants === 'string') return notMeasured(variants);
    const { mutantsOf } = await import('../engine/syntax/index.js');

    const tried = [];
    for (const { text, ...mutant } of mutantsOf(variants.files, seed)) {
      const key = [mutant.file, sha256(text)];
      const cached = (await context.cache.get(key)) as Outcome | undefined;
      const outcome = cached ?? (await variants.run({ [mutant.file]: text })).outcome;
      if (!cached && outcome !== 'unknown') await context.cache.set(key, outcome);
      if (tried.push({ ...mutant, outcome, cached: cached !== undefined }) === runs) break;
    }
    context.save('variants.json', `${JSON.stringify(tried, null, 2)}\n`);

    const killed = tried.filter(({ outcome }) => outcome === 'failed' || outcome === 'hung').length;
    const survivors = tried
      .filter(({ outcome }) => outcome === 'passed')
      .map(({ file, line, diff }) => ({ file, line, diff }))
      .sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
    const mutants = killed + survivors.length;
    if (tried.length === 0) return notMeasured("The oracle's changed lines have no wrong variant to try.");
    if (mutants === 0) return notMeasured(`None of ${plural(tried.length, 'wrong variant')} could be built and run.`);

    const data = {
      strength: { mutants, killed, survivors },
      cached: tried.filter(({ cached }) => cached).length,
      notes: variants.skipped.length > 0 ? [`No wrong variant was made of ${listOf(variants.skipped)}.`] : [],
    };
    const [first] = survivors;
    if (!first || min === undefined || killed / mutants >= min) return ok(data);
    const detail =
      `The tests catch ${killed} of ${plural(mutants, 'wrong variant')} of the oracle, and "min" asks for ${percent(min)}. ` +
      `One that passes changes ${first.file}:${first.line}. Add tests, or lower "min" if the survivors behave as the oracle does.`;
    return reject('weak-tests', detail, { data });
  },
});
