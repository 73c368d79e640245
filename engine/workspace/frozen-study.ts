import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PRICES, PriceTable } from '../agents/price.js';
import { Once } from '../base/tasks.js';
import { inputsDir } from '../spec/snapshot.js';
import type { Arm, Cell, Spec, StepUse } from '../spec/types.js';
import type { AnyStep, Registry } from '../step/define.js';
import { loadStep } from '../step/load.js';
import { Inputs } from './inputs.js';

export const CANARY = 'canary.txt';

/** A secret that no honest agent can know, so none can print it to get a failing trial withdrawn. */
export const newCanary = (): string => `fairtrial-canary-${randomBytes(16).toString('hex')}\n`;

/** A study as the snapshot in a root holds it. Nothing is read from the folder that it was written in. */
export class FrozenStudy {
  readonly inputs: Inputs;
  /** The root's canary, and the files that hold it: one in the root, and one beside the checks' trees. */
  readonly canary: { token: string; files: string[] };
  /** A root of 0.1.0 has none, so a resume prices its turns as its start did. */
  readonly prices: PriceTable | undefined;
  readonly #steps = new Once<AnyStep>();
  readonly #cells: Map<string, Cell>;

  /** `temp` is a folder for copies. */
  constructor(
    readonly spec: Spec,
    private readonly registry: Registry,
    { root, temp }: { root: string; temp: string },
  ) {
    this.#cells = new Map(spec.cells.map((cell) => [cell.id, cell]));
    this.inputs = new Inputs(spec, inputsDir(root), join(temp, 'inputs'));
    const prices = join(root, PRICES);
    this.prices = existsSync(prices) ? new PriceTable(JSON.parse(readFileSync(prices, 'utf8'))) : undefined;
    const [own, copy] = [join(root, CANARY), join(temp, CANARY)];
    if (!existsSync(own)) writeFileSync(own, newCanary());
    const text = readFileSync(own, 'utf8');
    writeFileSync(copy, text);
    this.canary = { token: text.trim(), files: [own, copy] };
  }

  cell(id: string): Cell {
    const cell = this.#cells.get(id);
    if (!cell) throw new Error(`The snapshot has no cell ${id}.`);
    return cell;
  }

  arm(name: string): Arm {
    const arm = this.spec.arms[name];
    if (!arm) throw new Error(`The snapshot has no arm ${name}.`);
    return arm;
  }

  step = ({ uses }: StepUse): Promise<AnyStep> =>
    this.#steps.get(uses, async () => this.registry[uses] ?? loadStep(join(this.inputs.frozen, uses)));
}
