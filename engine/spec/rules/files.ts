import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { whyNotText } from '../../base/files.js';
import { showPath } from '../finding.js';
import type { Rule } from './rule.js';

export const filesArePinned: Rule = function* ({ references }) {
  for (const { path, written, pinnedBy, absolute } of references) {
    if (pinnedBy !== null) continue;
    yield {
      path,
      message: `${showPath(path)} names ${written}, which is not in "inputs".`,
      remedy: existsSync(absolute)
        ? 'Run "fairtrial pin" on the study to add it.'
        : `There is no ${absolute}. Correct the path, then run "fairtrial pin" on the study.`,
    };
  }
};

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();
const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

/** A missing input is a matter for its pin. But a folder's pin holds even when a file named in it is not there. */
export const namedFilesExist: Rule = function* ({ references, sources }) {
  for (const { path, written, key, pinnedBy, absolute } of references) {
    if (isFolder(absolute) && path.at(-3) !== 'skills' && (path.at(-1) === 'file' || path.at(-1) === 'uses')) {
      yield { path, message: `${showPath(path)} names ${written}, which is a folder.`, remedy: 'Name a file in it.' };
    }
    if (pinnedBy === null || pinnedBy === key || existsSync(absolute) || !existsSync(sources[pinnedBy] ?? '')) continue;
    const message = `${showPath(path)} names ${written}, but the input ${pinnedBy} holds no such file.`;
    yield { path, message, remedy: 'Correct the path, or add the file and pin the study again.' };
  }
};

/** A template has a check of its own, which reads further. */
export const textsCanBeRead: Rule = function* ({ references, texts }) {
  const places = new Set(texts.filter((path) => !path.includes('templates')).map(showPath));
  for (const { path, written, absolute } of references) {
    if (!places.has(showPath(path)) || !isFile(absolute)) continue;
    const cause = whyNotText(readFileSync(absolute));
    const remedy = `${cause === 'is empty' ? 'Write the text in it' : 'Save it as UTF-8'}, and pin the study again.`;
    if (cause) yield { path, message: `${showPath(path)} names ${written}, which ${cause}.`, remedy };
  }
};

export const inputsLeaveOutTheStudy: Rule = function* ({ sources, file }) {
  for (const [key, source] of Object.entries(sources)) {
    if (!join(file, '/').startsWith(join(source, '/'))) continue;
    yield {
      path: ['inputs', key],
      message: `The input ${source} holds the study file itself, so writing its pin would change it.`,
      remedy: 'List the files or subfolders that the study needs.',
    };
  }
};
