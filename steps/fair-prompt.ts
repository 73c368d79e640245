import { type Static, Type } from '@sinclair/typebox';
import { digestJson } from '../engine/base/digest.js';
import { Closed } from '../engine/base/shape.js';
import { listOf, oneLine } from '../engine/base/text.js';
import type { CheckReport } from '../engine/checks/types.js';
import { type CellContext, defineStep, ok, reject } from '../engine/step/index.js';
import type { Detail } from '../engine/syntax/demands/detail.js';
import type { Finding, Measured, Probe } from '../engine/syntax/demands/search.js';
import { type Variants, variantsOf } from './variants.js';

const Options = Closed({
  runs: Type.Integer({ minimum: 1, maximum: 1000, default: 13, description: 'The most runs of the check to spend.' }),
  reject: Type.Boolean({ default: true, description: 'With false, an unfair cell is admitted and reported.' }),
  strict: Type.Boolean({
    default: false,
    description: 'Base counts as giving a detail only in the files that the oracle changes, and in the hidden tests.',
  }),
});

/** Code, documents and settings. Other files are data, which tell an agent nothing. */
const READABLE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|pyi?|go|rs|java|kt|scala|c|cc|cpp|h|sh|sql|proto|graphql|html?|md|mdx|rst|txt|adoc|json|ya?ml|toml|xml|cfg|ini|properties)$|(?:^|\/)(?:[A-Z]+|Makefile)$/;
const FILES_AT_ONCE = 1000;

/** The details that none of these files of base holds. */
async function notInBase({ readBase }: CellContext, details: Detail[], paths: string[]): Promise<Detail[]> {
  let left = details;
  for (let from = 0; from < paths.length && left.length > 0; from += FILES_AT_ONCE) {
    for (const [path, text] of Object.entries(await readBase(paths.slice(from, from + FILES_AT_ONCE)))) {
      left = left.filter(({ isInBase }) => !isInBase(text, path));
    }
  }
  return left;
}

/** A change to the tests can rename them, so a control is judged by its counts. */
const endsAlike = (a: CheckReport, b: CheckReport) =>
  a.obstacle === null && a.exitCode === b.exitCode && digestJson(a.counts) === digestJson(b.counts);

async function probeOf(variants: Variants, tests: Record<string, string>): Promise<Probe<Detail>> {
  const { filesWithout, testsWithout } = await import('../engine/syntax/index.js');
  return async (details, inTests) => {
    const files = { ...filesWithout(details, variants.change), ...(inTests && testsWithout(details, tests)) };
    const { outcome, report } = await variants.run(files);
    if (outcome === 'hung' || outcome === 'unknown') return null;
    // Tests that do not compile without a name demand it. A number that does not compile says nothing of the tests.
    if (outcome === 'unbuilt' && details.every(({ kind }) => kind === 'number')) return 'pass';
    return outcome === 'passed' || (inTests && endsAlike(report, variants.report)) ? 'pass' : 'fail';
  };
}

/** Decides each detail, from the cache or by running the check. */
async function measure(context: CellContext, variants: Variants, details: Detail[], runs: number) {
  const { findDemands } = await import('../engine/syntax/index.js');
  const keyOf = ({ kind, text, edits }: Detail) => [kind, text, digestJson(edits)];
  const findings = new Map<Detail, Finding>();
  for (const detail of details) {
    const cached = await context.cache.get(keyOf(detail));
    if (cached) findings.set(detail, cached as Finding);
  }
  const cached = findings.size;
  const open = details.filter((detail) => !findings.has(detail));
  for (const [detail, finding] of await findDemands(open, await probeOf(variants, context.readTests()), runs)) {
    findings.set(detail, finding);
    await context.cache.set(keyOf(detail), finding);
  }
  const measured = details.map((detail): Measured => {
    const { kind, text, file, line, wording = [text] } = detail;
    return { kind, text, file, line, wording, finding: findings.get(detail) ?? null };
  });
  return { measured, cached };
}

const named = (details: Measured[]) => listOf(details.map(({ kind, text }) => `the ${kind} "${oneLine(text, 100)}"`));

export const fairPrompt = defineStep({
  name: 'fair-prompt',
  stage: 'cell',
  options: Options,
  async run(context, options: Static<typeof Options>) {
    const variants = await variantsOf(context);
    if (typeof variants === 'string') {
      return ok({ unstated: null, notes: [`The prompt's fairness was not measured. ${variants}`] });
    }
    const { detailsOf } = await import('../engine/syntax/index.js');
    const [tests, basePaths] = [context.readTests(), await context.listBase()];
    const introduced = await detailsOf(variants.change, tests, basePaths);
    const notInPrompt = introduced.filter(({ isInPrompt }) => !isInPrompt(context.cell.prompt));
    const given = options.strict
      ? Object.keys(tests)
      : basePaths.filter((path) => READABLE.test(path) || path in tests);
    const { measured, cached } = await measure(
      context,
      variants,
      await notInBase(context, notInPrompt, given),
      options.runs,
    );

    const demanded = measured.filter(({ finding }) => finding === 'demanded');
    const undecided = measured.filter(({ finding }) => finding === null);
    const data = {
      unstated:
        demanded.length === 0 && undecided.length > 0 ? null : demanded.map(({ kind, text }) => ({ kind, text })),
      details: measured,
      cached,
      notes: [
        ...(undecided.length > 0
          ? [`Whether the tests demand ${named(undecided)} is undecided. State them in the prompt, or raise "runs".`]
          : []),
        ...(variants.skipped.length > 0
          ? [`What the tests demand of ${listOf(variants.skipped)} was not measured.`]
          : []),
      ],
    };
    if (demanded.length === 0 || !options.reject) return ok(data);
    const detail = `The tests demand ${named(demanded)}, which neither the prompt nor base gives. Add that to the prompt, or loosen the tests.`;
    return reject('unstated', detail, { data });
  },
});
