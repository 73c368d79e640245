import type { Command } from 'commander';
import { plural } from '../../base/text.js';
import { auditRoot, writeReports } from '../../index.js';
import { EXIT } from '../exit.js';
import { addCommand } from '../options.js';
import { answer, type JsonFlag, printProblems } from '../output.js';
import { showResults, whereIsReport } from '../watch.js';

export function addRecordCommands(program: Command): void {
  addCommand(program, 'report <root>', 'write results.json and the reports again from the receipts', [
    'report runs/first',
  ]).action(async (root: string, flags: JsonFlag) =>
    showResults(await writeReports(root), flags, [whereIsReport(root)]),
  );

  addCommand(program, 'audit <root>', 'verify the receipts, every file and the results', ['audit runs/first']).action(
    async (root: string, flags: JsonFlag) => {
      const audit = await auditRoot(root);
      printProblems(audit.problems);
      const passed = `The audit passed: ${plural(audit.receipts, 'receipt')} and ${plural(audit.files, 'file')}.\nLast receipt: ${audit.head}`;
      answer(
        flags,
        audit,
        [...audit.notes, audit.ok ? passed : `The audit failed: ${plural(audit.problems.length, 'problem')}.`].join(
          '\n',
        ),
      );
      if (!audit.ok) process.exitCode = EXIT.no;
    },
  );
}
