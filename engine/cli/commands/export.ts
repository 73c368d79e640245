import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Argument, type Command, Option } from 'commander';
import { EXPORT_FORMATS } from '../../authoring/export/types.js';
import { isWithin } from '../../base/files.js';
import { invalid, messageOf, unmet } from '../../base/refusal.js';
import { plural } from '../../base/text.js';
import { type ExportOptions, exportRun } from '../../index.js';
import { addCommand, repeated, wholeNumber } from '../options.js';
import { answer, type JsonFlag, print, printAside, printJson, shortPath } from '../output.js';

type ExportFlags = JsonFlag & Pick<ExportOptions, 'repeat' | 'diff'> & { arm?: string[]; out?: string };

function save(file: string, text: string, root: string): void {
  if (existsSync(file) && isWithin(realpathSync(root), realpathSync(file)))
    throw invalid(`${file} is in the root, where an export replaces nothing.`, 'Choose another file.');
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw unmet(`${file} cannot be written: ${messageOf(error)}.`, 'Choose another file.');
  }
}

async function run(format: ExportOptions['format'], root: string, { json, out, arm, ...options }: ExportFlags) {
  const { text, ...facts } = await exportRun(root, { ...options, format, arms: arm });
  for (const note of facts.notes) printAside(`! ${note}`);
  if (out !== undefined) {
    save(out, text, root);
    answer({ json }, { ok: true, file: out, ...facts }, `Wrote ${plural(facts.trials, 'trial')} to ${shortPath(out)}.`);
  } else if (json) printJson({ ok: true, text, ...facts });
  else if (process.stdout.isTTY) print(text.trimEnd());
  else process.stdout.write(text);
}

export function addExportCommand(program: Command): void {
  addCommand(program, 'export', "write a run's trials as SWE-bench predictions, CSV or JUnit", [
    'export csv runs/first --out trials.csv',
    'export junit runs/first --arm luna > junit.xml',
    'export swebench runs/first --arm luna --repeat 1 > predictions.jsonl',
  ])
    .addArgument(new Argument('<format>', 'what to write').choices(EXPORT_FORMATS))
    .argument('<root>', 'the run')
    .option('--out <file>', 'write this file instead of stdout')
    .option('--arm <name>', 'only this arm (repeatable)', repeated)
    .option('--repeat <n>', 'only this repeat', wholeNumber)
    .addOption(new Option('--diff <which>', 'for swebench (default: source)').choices(['source', 'full']))
    .action(run);
}
