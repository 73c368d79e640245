import { isRecord } from '../base/json.js';
import { phasesInUse } from '../spec/resolve.js';
import { templateProblems } from '../spec/templates/check.js';
import type { Shape } from '../spec/templates/names.js';
import type { InputFile, Study } from '../spec/types.js';
import type { StepLoader } from '../step/load.js';
import { compilePrompt } from './prompts.js';

type Source = string | InputFile;

function shapeOf(sample: unknown): Shape {
  if (Array.isArray(sample)) return { items: shapeOf(sample[0]) };
  const fields = isRecord(sample) ? Object.entries(sample) : [['length', null]];
  return { properties: Object.fromEntries(fields.map(([key, value]) => [key, value === null ? {} : shapeOf(value)])) };
}

/** The mistakes in the templates of a study's phases, in every branch. */
export async function promptTemplateProblems(study: Study, load: StepLoader) {
  const phases = phasesInUse(study.spec);
  const steps = await Promise.all(phases.map(({ use }) => load(use)));
  const found = phases.flatMap(({ use: { with: options }, path }, index) => {
    const templates = (options.templates ?? {}) as Record<string, Source | Source[]>;
    return Object.entries(templates).flatMap(([key, given]) => {
      const { sample, partials = [] } = steps[index]?.templateData?.(key) ?? {};
      if (!sample) return [];
      return [given].flat().map((source, place) =>
        templateProblems(study, {
          path: [...path, 'with', 'templates', key, ...(Array.isArray(given) ? [place] : [])],
          source,
          start: 'Write the prompt, or leave the key out for the built-in one.',
          data: { name: 'this prompt', shape: shapeOf(sample) },
          helpers: [],
          parts: { of: 'this prompt', names: partials },
          rehearse: async (text) => (await compilePrompt(text))(sample),
        }),
      );
    });
  });
  // Several phases may name one file.
  const problems = (await Promise.all(found)).flat();
  return [...new Map(problems.map((one) => [[one.file, one.line, one.column, one.message].join(), one])).values()];
}
