import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { type Document, isMap, isSeq, visit } from 'yaml';
import { messageOf, unmet } from '../base/refusal.js';
import { withoutCredentials } from '../git/locate.js';
import { isGitUrl } from '../spec/formats.js';
import { studySchema } from '../spec/schema/study.js';

/* A new study's folder. Nothing that is already there is ever replaced. */

export const STUDY = 'study.yaml';
const SCHEMA = 'study.schema.json';

/** Editors take completion from this line. The schema lies beside the study, so that it works offline. */
export const SCHEMA_LINE = `# yaml-language-server: $schema=${SCHEMA}`;

const ON_ONE_LINE = [
  'oracle',
  'noop',
  'prompt',
  'patch',
  'tags',
  'tests',
  'fixtures',
  'protect',
  'env',
  'mounts',
  'key',
];
const SPACED = ['isolation', 'install', 'setup', 'checks', 'gates', 'arms', 'cells', 'inputs'];

/** Lays a study out for a person to edit. `comments` go above the keys that they name. */
export function studyText(document: Document, comments: Record<string, string>): string {
  visit(document, {
    Pair(_key, pair, path) {
      const [key, { value }] = [String(pair.key), pair];
      if (ON_ONE_LINE.includes(key) && (isMap(value) || (isSeq(value) && value.items.length <= 4))) value.flow = true;
      if (path.at(-1) === document.contents && SPACED.includes(key))
        pair.key = Object.assign(document.createNode(key), { spaceBefore: true, commentBefore: comments[key] });
    },
  });
  return document.toString({ lineWidth: 0 });
}

export function isTaken(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    throw unmet(`${path} cannot be written: ${messageOf(error)}.`, 'Choose another folder.');
  }
}

/** The path itself if nothing is there, and else one with a number. */
export function freePath(path: string): string {
  let free = path;
  for (let number = 2; isTaken(free); number++) free = `${path}.${number}`;
  return free;
}

export function refuseTaken(dir: string, names: string[]): void {
  const taken = names.map((name) => join(dir, name)).find(isTaken);
  if (taken) throw unmet(`${taken} already exists, and is left as it is.`, 'Choose another folder, or move it away.');
}

/** Writes the files and the schema, and returns their paths. The study goes last, so that it is never seen alone. */
export function writeStudyFolder(dir: string, { [STUDY]: study = '', ...rest }: Record<string, string>): string[] {
  refuseTaken(dir, [STUDY, ...Object.keys(rest)]);
  const schema: Record<string, string> = isTaken(join(dir, SCHEMA))
    ? {}
    : { [SCHEMA]: `${JSON.stringify(studySchema(), null, 2)}\n` };
  return writeFiles(dir, { ...rest, ...schema, [STUDY]: study });
}

/** Writes new files, and returns their paths. */
export function writeFiles(dir: string, files: Record<string, string>): string[] {
  return Object.entries(files).map(([name, text]) => {
    const file = join(dir, name);
    try {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text, { flag: 'wx' });
    } catch (error) {
      throw unmet(`${file} cannot be written: ${messageOf(error)}.`, "Check its folder's permissions and free space.");
    }
    return file;
  });
}

/** A repository as a study in `dir` names it. */
export const repoFrom = (dir: string, repo: string): string =>
  isGitUrl(repo) ? withoutCredentials(repo) : relative(resolve(dir), resolve(repo)) || '.';
