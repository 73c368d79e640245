import { type Command, InvalidArgumentError, Option } from 'commander';
import { plural } from '../../base/text.js';
import { type AmendRequest, amendRoot, draftChecklist, exportMarks, importMarks, regradeRun } from '../../index.js';
import { OWNERS } from '../../spec/sheets/types.js';
import { addCommand, withAuthor, withJobs, withSet, withTrials } from '../options.js';
import { answer, type JsonFlag, stopOnSignals } from '../output.js';
import { watchRun, whereIsReport } from '../watch.js';

function points(value: string): number {
  if (!/^\d+(\.\d+)?$/.test(value)) throw new InvalidArgumentError('It must be a number, such as 3 or 2.5.');
  return Number(value);
}

function addAmendCommands(program: Command): void {
  const amend = program.command('amend').description('append a correction, with its author and reason');
  const add = (usage: string, description: string, examples: string[]): Command => {
    const [kind] = usage.split(' ');
    const lines = examples.map((example) => `amend ${kind} runs/first ${example}`);
    return withAuthor(addCommand(amend, usage, description, lines))
      .requiredOption('--reason <text>', 'why the record is corrected')
      .action(async (root: string, ...rest: unknown[]) => {
        const command = rest.at(-1) as Command;
        const { json, ...flags } = command.opts<JsonFlag>();
        const amendment = await amendRoot(root, { ...flags, kind, text: command.args[1] } as AmendRequest);
        const { describeAmendment } = await import('../../report/tables/amendments.js');
        const text = `Amendment ${amendment.id}: ${describeAmendment(amendment)}\n${whereIsReport(root)}`;
        answer({ json }, { ok: true, amendment }, text);
      });
  };

  withTrials(
    add('withdraw <root>', 'take trials, or the whole run, out of the results', [
      '--arm terra --cell resolver --reason "It read the fix from a shared cache."',
      '--run --reason "The hidden tests were in the image."',
    ]),
  )
    .option('--run', 'the whole run')
    .option('--earlier <name>', 'an earlier run of this study, which this report should mention');
  add('retract <root> <statement>', 'retract a statement, or undo the amendment with this id', [
    '"Both arms failed the job." --reason "The harness stopped them."',
  ]);
  add('caveat <root> <text>', 'add a caveat to the report', [
    '"The provider was slow." --reason "Seen in its status log."',
  ]);
  add('verdict <root> <text>', 'add your own conclusion to the report', [
    '"Use luna." --reason "Same rate, half the cost."',
  ]);
  withTrials(
    add('attribute <root>', 'say who caused a gap between commits', [
      '--arm terra --gap "2026-08-28 12:19" --owner infra --reason "The machine was down."',
    ]),
  )
    .requiredOption('--gap <time>', 'any time in the gap, such as its start')
    .addOption(new Option('--owner <owner>', 'who caused it').choices(OWNERS).makeOptionMandatory());
  withTrials(
    add('award <root>', 'award the points of a judged criterion', [
      '--arm terra --criterion A3 --points 7 --reason "It shipped the deferred lists."',
    ]),
  )
    .requiredOption('--criterion <id>', 'a judged criterion')
    .requiredOption('--points <n>', "up to the criterion's points", points)
    .option('--estimate', 'mark them as an estimate');
}

export function addCorrectionCommands(program: Command): void {
  const marks = program.command('marks').description('draft a checklist, or have people mark it');

  withSet(
    addCommand(marks, 'draft <study>', "have the scorer write a checklist from a cell's prompt alone", [
      'marks draft study.yaml --out checklist.csv',
    ]),
  )
    .requiredOption('--out <file>', 'a new CSV file')
    .option('--cell <id>', 'the cell, if the study has several')
    .action(async (file: string, flags: JsonFlag & Parameters<typeof draftChecklist>[1]) => {
      const draft = await draftChecklist(file, { ...flags, signal: stopOnSignals() });
      const next = `Read and correct them, then run "fairtrial pin ${file}".`;
      answer(
        flags,
        { ok: true, ...draft },
        `Wrote ${plural(draft.items, 'model-labelled item')} to ${draft.file}.\n${next}`,
      );
    });

  withTrials(
    addCommand(marks, 'export <root>', "write each trial's work without its arm's name, with a sheet to mark", [
      'marks export runs/first --out to-mark',
    ]),
  )
    .requiredOption('--out <dir>', 'a new or empty folder')
    .action(async (root: string, flags: JsonFlag & Parameters<typeof exportMarks>[1]) => {
      const { trees } = await exportMarks(root, flags);
      const next = `Mark each row of marks.csv as met, partial, unmet or excluded, then run "fairtrial marks import".`;
      answer(flags, { ok: true, trees }, [...trees, next].join('\n'));
    });

  withAuthor(
    addCommand(marks, 'import <root> <sheets...>', 'record the marks of filled sheets, or of a folder of them', [
      'marks import runs/first to-mark',
    ]),
  ).action(async (root: string, sheets: string[], flags: JsonFlag & { author?: string }) => {
    const taken = await importMarks(root, sheets, flags);
    const text = `Added ${plural(taken.marks, 'mark')} for ${plural(taken.trees, 'tree')}.\n${whereIsReport(root)}`;
    answer(flags, { ok: true, ...taken }, text);
  });

  addAmendCommands(program);
  const examples = ['regrade runs/first --root runs/second --study study.yaml'];
  withSet(
    withJobs(addCommand(program, 'regrade <parent>', 'grade saved diffs again in a new root; no arm runs', examples)),
  )
    .requiredOption('--root <dir>', 'a new or empty folder')
    .option('--study <file>', "a corrected study (default: the run's own)")
    .action((parent: string, { json, ...options }: JsonFlag & Parameters<typeof regradeRun>[1]) =>
      watchRun(options.root, { json }, (controls) => regradeRun(parent, { ...options, ...controls })),
    );
}
