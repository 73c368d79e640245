import { readFileSync } from 'node:fs';
import { adapterOf } from '../adapters/registry.js';
import { describeItem, pathsBearingOn, whyHidden } from '../adapters/treatment.js';
import { adapterFor } from '../agents/registry.js';
import { treatmentOf } from '../agents/treatment.js';
import type { Problem } from '../base/refusal.js';
import { listOf } from '../base/text.js';
import { peekAtFiles } from '../git/source.js';
import { isRecorded } from '../spec/agents.js';
import type { Arm, Cell, Study } from '../spec/types.js';
import { sourceOf } from '../step/load.js';
import type { Selection } from './plan.js';
import { reposOf } from './runtime.js';

/* Finds what would let a run start, and then waste it: a model that cannot be reached, or a treatment that will not arrive. */

/** Cell id -> path -> text, for the cells whose repository can be read without fetching or building it. */
async function filesAtBase(cells: Cell[], paths: string[]): Promise<Map<string, (path: string) => string | null>> {
  const readers = new Map<string, (path: string) => string | null>();
  for (const repo of reposOf(cells)) {
    const own = cells.filter((cell) => cell.repo === repo);
    const names = own.flatMap(({ base }) => paths.map((path) => `${base}:${path}`));
    // A repository that cannot be read is a problem of its own.
    const files = await peekAtFiles(repo, names).catch(() => null);
    if (files) for (const { id, base } of own) readers.set(id, (path) => files.get(`${base}:${path}`) ?? null);
  }
  return readers;
}

async function hiddenItems(study: Study, name: string, arm: Arm, cells: Cell[]): Promise<Problem[]> {
  const adapter = adapterOf(arm.agent);
  const pathOf = (input: string) => sourceOf(study, input).file;
  const { items } = treatmentOf(arm, pathOf);
  if (!adapter || items.length === 0) return [];
  const paths = [...new Set(items.flatMap((item) => pathsBearingOn(adapter, item)))];
  const bases = await filesAtBase(cells, paths);
  const own = Object.entries(arm.files ?? {}).filter(([path]) => paths.includes(path));
  const laid = new Map(own.map(([path, input]) => [path, input && readFileSync(pathOf(input.file), 'utf8')]));

  return items.flatMap((item) => {
    const found = cells.flatMap(({ id }) => {
      const workspace = (path: string) => (laid.has(path) ? laid.get(path) : bases.get(id)?.(path)) ?? null;
      const hidden = whyHidden(adapter, item, workspace);
      return hidden ? { id, ...hidden } : [];
    });
    if (!found[0]) return [];
    const { cause, by } = found[0];
    const where = found.length < cells.length ? ` in ${listOf(found.map(({ id }) => id))}` : '';
    const remedy = by
      ? `Remove that file in every arm, with "files: { ${by}: null }", or put this arm's text there.`
      : `Name it ${adapter.instructions.find((path) => /^[A-Z]+\.md$/.test(path))}.`;
    const message = `The model of ${name} would not get ${describeItem(item)}${where}: ${cause}.`;
    return {
      path: `arms.${name}`,
      message,
      remedy: item.kind === 'instructions' ? remedy : `Rename it, or remove that file with "files: { ${by}: null }".`,
    };
  });
}

/** A server's command that names an input which the study does not have. */
function absentInputs({ spec }: Study, name: string, { mcp = {} }: Arm): Problem[] {
  return Object.entries(mcp).flatMap(([server, settings]) => {
    const named =
      'run' in settings ? [...settings.run.matchAll(/\$\{?TRIAL_INPUTS\}?"?\/([\w./-]+)(?=["'\s]|$)/g)] : [];
    const isInput = (path: string) =>
      Object.keys(spec.inputs).some((key) => `${path}/`.startsWith(`${key}/`) || key.startsWith(`${path}/`));
    return named
      .filter(([, path = '']) => !isInput(path))
      .map(([, path]) => ({
        path: `arms.${name}`,
        message: `The MCP server ${server} of ${name} needs ${path}, which is not in "inputs".`,
        remedy: 'List it there, and run "fairtrial pin" on the study.',
      }));
  });
}

/** The study's pins must hold, since this reads its inputs. `here`: the attempts run on this machine. */
export async function findWaste(
  study: Study,
  selection: Selection,
  machine: { sandboxed: boolean; inImage?: (name: string) => string | null; here: boolean },
): Promise<Problem[]> {
  const { spec } = study;
  const selected = new Set(selection.cells);
  const cells = spec.cells.filter(({ id }) => selected.has(id));
  // Without a sandbox nothing holds an agent to its network.
  const network = machine.sandboxed ? spec.isolation.network : null;
  const problems: Problem[] = [];
  for (const [name, arm] of Object.entries(spec.arms)) {
    if (!selection.arms.includes(name) || isRecorded(arm)) continue;
    const lacks = machine.here
      ? (adapterFor(arm).hindrances?.(arm, { network, inImage: machine.inImage, env: spec.env }) ?? [])
      : [];
    const news = lacks.filter(({ message }) => !problems.some((known) => known.message === message));
    problems.push(...news.map((problem) => ({ ...problem, path: `arms.${name}` })));
    problems.push(...absentInputs(study, name, arm), ...(await hiddenItems(study, name, arm, cells)));
  }
  return problems;
}
