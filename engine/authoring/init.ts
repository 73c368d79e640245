import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { packageFile } from '../base/package.js';
import { invalid } from '../base/refusal.js';
import { listOf } from '../base/text.js';
import type { ArmOptions } from './arm-options.js';
import { STARTERS, type Starter } from './init-starters.js';
import { SCHEMA_LINE, STUDY, writeStudyFolder } from './study-folder.js';
import { type WrittenArms, writeArms } from './write-arms.js';

export interface Initialised extends WrittenArms {
  study: string;
  files: string[];
  /** What the user has to make their own, by line of the study. */
  fillIn: { line: number; text: string }[];
}

const read = (...path: string[]): string => readFileSync(packageFile('templates', 'init', ...path), 'utf8');

/** Writes a starter: a pinned study that runs as it is, on a sample repository with a scripted agent. */
export async function initStudy(
  dir: string,
  kind: Starter,
  options: ArmOptions,
  pin: (file: string) => Promise<unknown>,
): Promise<Initialised> {
  if (!Object.hasOwn(STARTERS, kind))
    throw invalid(`There is no starter "${kind}".`, `There are ${listOf(Object.keys(STARTERS))}.`);
  const own = readdirSync(packageFile('templates', 'init', kind)).map((name) => [name, read(kind, name)]);
  const text = `${SCHEMA_LINE}\n${read('head.yaml')}\n${read(kind, STUDY)}`;
  const files = writeStudyFolder(resolve(dir), {
    'prompt.md': read('prompt.md'),
    'sample-repo.sh': read('sample-repo.sh'),
    ...Object.fromEntries(own),
    [STUDY]: text,
  });
  const study = join(resolve(dir), STUDY);
  const arms = writeArms(study, options, { isNew: true, isScoredOnly: kind === 'supervised' });
  await pin(study);
  const fillIn = readFileSync(study, 'utf8')
    .split('\n')
    .flatMap((line, index) => {
      const what = /# FILL IN: (.*)/.exec(line)?.[1];
      return what ? [{ line: index + 1, text: what }] : [];
    });
  return { study, files, fillIn, ...arms };
}
