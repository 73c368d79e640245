import { plural } from '../../base/text.js';
import type { Contexts } from '../../step/context.js';
import type { AnyStep, Registry } from '../../step/define.js';
import { ok } from '../../step/result.js';
import type { Measured } from '../../syntax/demands/search.js';

/** The gates of a mined study. The two that cost most come last. */
export const GATES = ['red-at-base', 'green-with-oracle', 'blind-prompt', 'fair-prompt', 'strong-tests'];

/** The tests' strength is measured while mining only if one run of the check takes at most this long. */
const STRENGTH_SECONDS = 1;

interface GateData {
  details?: Measured[];
  strength?: { mutants: number; killed: number } | null;
}

/** Runs `fair-prompt` and `strong-tests` for one candidate so that they reject nothing, and holds what they found. */
export class Measuring {
  #data: GateData = {};

  /** `given` is the part of the prompt that is settled. All else that the tests demand must go into its interface. */
  constructor(
    private readonly given: string,
    private readonly seconds = STRENGTH_SECONDS,
  ) {}

  /** Undefined if the change is in a language that cannot be measured. */
  get details(): Measured[] | undefined {
    return this.#data.details;
  }

  get notes(): string[] {
    const { mutants = 0, killed = 0 } = this.#data.strength ?? {};
    return killed < mutants ? [`The tests catch ${killed} of ${plural(mutants, 'wrong variant')} of the oracle.`] : [];
  }

  within(registry: Registry): Registry {
    const [fair, strong] = [registry['fair-prompt'], registry['strong-tests']] as [AnyStep, AnyStep];
    const keep = async (gate: AnyStep, context: Contexts['cell'], options: object) => {
      const result = await gate.run(context as never, options as never);
      Object.assign(this.#data, result.data);
      return result;
    };
    const measureFairness = (context: Contexts['cell'], options: object) =>
      keep(
        fair,
        { ...context, cell: { ...context.cell, prompt: this.given } },
        { ...options, strict: true, reject: false },
      );
    const measureStrength = async (context: Contexts['cell'], options: object) => {
      const { seconds } = await context.checks.run('acceptance', context.cell.oracle);
      return this.seconds > 0 && seconds <= this.seconds ? keep(strong, context, options) : ok();
    };
    return {
      ...registry,
      [fair.name]: { ...fair, run: measureFairness },
      [strong.name]: { ...strong, run: measureStrength },
    };
  }
}
