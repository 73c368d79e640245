import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Argument, type Command, Option } from 'commander';
import { EXPORT_FORMATS, fillsFolder } from '../../authoring/export/types.js';
import { isWithin, writeAtomic } from '../../base/files.js';
import { isRecord, type Json } from '../../base/json.js';
import { invalid, messageOf, Refusal, unmet } from '../../base/refusal.js';
import { oneLine, plural } from '../../base/text.js';
import {
  auditRoot,
  diffStudies,
  type ExportOptions,
  exportRun,
  readResults,
  type StudyChange,
  showTrial,
  writeReports,
} from '../../index.js';
import type { TrialId } from '../../receipts/state.js';
import { addCommand, repeated, wholeNumber, withTrials } from '../options.js';
import {
  answer,
  EXIT,
  type JsonFlag,
  print,
  printAside,
  printExactly,
  printJson,
  printProblems,
  shortPath,
} from '../output.js';
import { showResults, whereIsReport } from '../watch.js';

/** An added or removed cell has every key, and most say nothing. */
const unlessEmpty = (key: string, value: unknown) =>
  /^\D/.test(key) && typeof value === 'object' && Object.keys(value ?? {}).length === 0 ? undefined : value;

function show(value: Json): string {
  const isFile = isRecord(value) && typeof value.file === 'string' && typeof value.sha256 === 'string';
  return isFile
    ? `${value.file} (${String(value.sha256).slice(0, 12)})`
    : oneLine(JSON.stringify(value, unlessEmpty), 400);
}

function describeChange({ path, before, after, diff }: StudyChange): string {
  if (before === null) return `+ ${path}: ${show(after)}`;
  if (after === null) return `- ${path}: ${show(before)}`;
  if (diff !== undefined) {
    const files = isRecord(before) && isRecord(after) ? ` ${show(before)} -> ${show(after)}` : '';
    return `~ ${path}:${files}\n${diff.replaceAll('\r', '^M').replace(/^/gm, '    ')}`;
  }
  if (!Array.isArray(before) || !Array.isArray(after) || before.length + after.length < 10) {
    return `~ ${path}: ${show(before)} -> ${show(after)}`;
  }
  const [old, fresh] = [new Set(before.map(show)), new Set(after.map(show))];
  const lines = [
    ...[...old].filter((item) => !fresh.has(item)).map((item) => `    -${item}`),
    ...[...fresh].filter((item) => !old.has(item)).map((item) => `    +${item}`),
  ];
  return [`~ ${path}:${lines.length === 0 ? ` ${show(before)} -> ${show(after)}` : ''}`, ...lines].join('\n');
}

type ExportFlags = JsonFlag & Pick<ExportOptions, 'repeat' | 'diff'> & { arm?: string[]; out?: string };

function save(file: string, text: string, root: string): void {
  if (existsSync(file) && isWithin(realpathSync(root), realpathSync(file)))
    throw invalid(`${file} is in the root, where an export replaces nothing.`, 'Choose another file.');
  try {
    mkdirSync(dirname(file), { recursive: true });
    // A failed export must leave no half of a file. A device or a pipe cannot be replaced, though.
    if (!existsSync(file)) writeAtomic(file, text);
    else if (statSync(file).isFile()) writeAtomic(realpathSync(file), text);
    else writeFileSync(file, text);
  } catch (error) {
    throw unmet(`${file} cannot be written: ${messageOf(error)}.`, 'Choose another file.');
  }
}

async function exportTrials(
  format: ExportOptions['format'],
  root: string,
  { json, out, arm, ...options }: ExportFlags,
) {
  const { text, ...facts } = await exportRun(root, {
    ...options,
    format,
    arms: arm,
    ...(fillsFolder(format) && { out }),
  });
  for (const note of facts.notes) printAside(`! ${note}`);
  if (out !== undefined && facts.files) {
    const written = plural(facts.files.length, format === 'harbor' ? 'task' : 'trajectory file');
    answer({ json }, { ok: true, folder: out, ...facts }, `Wrote ${written} to ${shortPath(out)}.`);
  } else if (out !== undefined) {
    save(out, text, root);
    answer({ json }, { ok: true, file: out, ...facts }, `Wrote ${plural(facts.trials, 'trial')} to ${shortPath(out)}.`);
  } else if (json) printJson({ ok: true, text, ...facts });
  else if (process.stdout.isTTY) print(text.trimEnd());
  else printExactly(text);
}

async function showDecision(root: string, flags: JsonFlag): Promise<void> {
  // Exit code 1 means keep, so a root that cannot answer must not get it.
  const results = await readResults(root).catch((error) => {
    throw error instanceof Refusal ? new Refusal('invalid', error.problems) : invalid(messageOf(error));
  });
  const { decision, status, caveats } = results;
  if (!decision) {
    throw results.run.mode === 'admit'
      ? invalid(`${root} ran the gates only, so it has no decision.`, 'Run the study with "fairtrial run".')
      : invalid(
          `The study in ${root} has no "decide".`,
          'Add it to the study, with a baseline and a goal, and run again.',
        );
  }
  const { renderDecision } = await import('../../report/terminal.js');
  const text = renderDecision(results, process.stdout.columns);
  answer(flags, { ...decision, answer: results.answer, status, caveats }, text);
  process.exitCode = { adopt: EXIT.done, keep: EXIT.no, open: EXIT.incomplete }[decision.verdict];
}

export function addRecordCommands(program: Command): void {
  addCommand(program, 'report <root>', 'write results.json and the reports again from the receipts', [
    'report runs/first',
  ]).action(async (root: string, flags: JsonFlag) =>
    showResults(await writeReports(root), flags, [whereIsReport(root)]),
  );

  addCommand(program, 'decide <root>', "print the run's decision; exit 0 for adopt, 1 for keep and 3 for open", [
    'decide runs/first',
    'decide runs/first --json',
  ]).action(showDecision);

  const showExamples = ['show runs/first --cell parse-dates --arm luna'];
  withTrials(
    addCommand(program, 'show <root>', "print one trial's verdict, failing tests, diff and last turns", showExamples),
  )
    .option('--all', 'leave nothing out')
    .action(async (root: string, { json, all, ...wanted }: JsonFlag & Partial<TrialId> & { all?: boolean }) => {
      const [shown, { trialText }] = await Promise.all([showTrial(root, wanted), import('../trial-text.js')]);
      answer({ json }, shown, trialText(root, shown, all === true));
    });

  addCommand(program, 'audit <root>', 'verify the receipts, every file and the results', ['audit runs/first']).action(
    async (root: string, flags: JsonFlag) => {
      const audit = await auditRoot(root);
      printProblems(audit.problems);
      const verdict = audit.ok
        ? `The audit passed: ${plural(audit.receipts, 'receipt')} and ${plural(audit.files, 'file')}.\nLast receipt: ${audit.head}`
        : `The audit failed: ${plural(audit.problems.length, 'problem')}.`;
      answer(flags, audit, [...audit.notes, verdict].join('\n'));
      if (!audit.ok) process.exitCode = EXIT.no;
    },
  );

  addCommand(program, 'diff <a> <b>', 'list what differs between two studies or runs', [
    'diff study.yaml runs/first',
    'diff runs/first runs/second --json',
  ]).action(async (a: string, b: string, flags: JsonFlag) => {
    const comparison = await diffStudies(a, b);
    const { changes, why } = comparison;
    answer(flags, comparison, [changes.map(describeChange).join('\n'), why].filter(Boolean).join('\n\n'));
    if (changes.length > 0) process.exitCode = EXIT.no;
  });

  addCommand(program, 'export', "write a run's trials, transcripts or cells in another tool's format", [
    'export csv runs/first --out trials.csv',
    'export junit runs/first --arm luna > junit.xml',
    'export swebench runs/first --arm luna --repeat 1 > predictions.jsonl',
    'export atif runs/first --out trajectories',
    'export harbor runs/first --out tasks',
  ])
    .addArgument(new Argument('<format>', 'what to write').choices(EXPORT_FORMATS))
    .argument('<root>', 'the run')
    .option('--out <path>', 'write this file instead of stdout; for atif and harbor, a new folder')
    .option('--arm <name>', 'only this arm (repeatable)', repeated)
    .option('--repeat <n>', 'only this repeat', wholeNumber)
    .addOption(
      new Option('--diff <which>', 'the diff that swebench gives, by default source').choices(['source', 'full']),
    )
    .action(exportTrials);
}
