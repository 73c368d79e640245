import type { Problem } from '../../base/refusal.js';
import { resultsSchema } from '../../scoring/results/schema.js';
import { templateProblems } from '../../spec/templates/check.js';
import type { InputFile, Study } from '../../spec/types.js';
import { HELPER_NAMES, partialNames } from './own-template.js';

/** The mistakes in a study's own template for the report, which sees results.json. */
export const reportTemplateProblems = (study: Study, source: InputFile): Promise<Problem[]> =>
  templateProblems(study, {
    path: ['report', 'template'],
    source,
    start: 'Start with {{> answer}}.',
    data: { name: 'results.json', shape: resultsSchema() as object },
    helpers: HELPER_NAMES,
    parts: { of: 'the report', names: partialNames() },
  });
