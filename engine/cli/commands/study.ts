import { Argument, type Command } from 'commander';
import { Refusal } from '../../base/refusal.js';
import { plural } from '../../base/text.js';
import { checkPins, jsonSchema, type LoadOptions, loadStudy, pinStudy, SCHEMA_NAMES } from '../../index.js';
import { addCommand, withSet } from '../options.js';
import { answer, type JsonFlag, printJson } from '../output.js';

export function addStudyCommands(program: Command): void {
  withSet(
    addCommand(program, 'validate <study>', 'list every problem in a study file', ['validate study.yaml']),
  ).action(async (file: string, flags: JsonFlag & LoadOptions) => {
    const study = await loadStudy(file, flags);
    const problems = await checkPins(study);
    if (problems.length > 0) throw new Refusal('unmet', problems);
    const { name, cells, arms } = study.spec;
    const size = `${plural(cells.length, 'cell')}, ${plural(Object.keys(arms).length, 'arm')}`;
    answer(flags, { ok: true, problems, study: { name, digest: study.digest } }, `${file} is valid: ${size}.`);
  });

  addCommand(program, 'pin <study>', "record the SHA-256 of each input, and each commit's full id", [
    'pin study.yaml',
  ]).action(async (file: string, flags: JsonFlag) => {
    const { changes } = await pinStudy(file);
    const lines = changes.map(
      ({ path, before, after }) => `${path}: ${before?.slice(0, 12) ?? 'not pinned'} -> ${after.slice(0, 12)}`,
    );
    answer(flags, { ok: true, changes }, lines.join('\n') || `${file} is already pinned.`);
  });

  addCommand(program, 'schema', 'print a JSON Schema', ['schema > study.schema.json', 'schema results'])
    .addArgument(new Argument('[of]', 'which one').choices(SCHEMA_NAMES).default('study'))
    .action(async (name: (typeof SCHEMA_NAMES)[number]) => printJson(await jsonSchema(name)));
}
