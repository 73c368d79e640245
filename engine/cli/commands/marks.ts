import type { Command } from 'commander';
import { plural } from '../../base/text.js';
import { draftChecklist, exportMarks, importMarks } from '../../index.js';
import { stopOnSignals } from '../exit.js';
import { addCommand, withAuthor, withSet, withTrials } from '../options.js';
import { answer, type JsonFlag } from '../output.js';
import { whereIsReport } from '../watch.js';

export function addMarksCommands(program: Command): void {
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
      const next = `Read and correct them, then seal them with "fairtrial pin ${file}".`;
      answer(
        flags,
        { ok: true, ...draft },
        `Wrote ${plural(draft.items, 'model-labelled item')} to ${draft.file}.\n${next}`,
      );
    });

  withTrials(
    addCommand(marks, 'export <root>', 'write blinded trees, each with a sheet to mark', [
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
    addCommand(
      marks,
      'import <root> <sheets...>',
      'add the marks of filled sheets, or of a folder of them, to the record',
      ['marks import runs/first to-mark'],
    ),
  ).action(async (root: string, sheets: string[], flags: JsonFlag & { author?: string }) => {
    const taken = await importMarks(root, sheets, flags);
    const text = `Added ${plural(taken.marks, 'mark')} for ${plural(taken.trees, 'tree')}.\n${whereIsReport(root)}`;
    answer(flags, { ok: true, ...taken }, text);
  });
}
