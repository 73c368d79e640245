import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ADAPTERS } from '../../adapters/registry.js';
import { isSavedLog } from '../../adapters/saved-log.js';
import { isFile, isFolder, whyNotText } from '../../base/files.js';
import { inMiB, LIMITS } from '../../base/limits.js';
import { choiceOf } from '../../base/text.js';
import { showPath } from '../finding.js';
import { writtenAccounts } from '../scoring.js';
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

function whyNotATranscript(file: string): [cause: string, remedy: string] | null {
  if (statSync(file).size > LIMITS.outBytes)
    return [`is larger than ${inMiB(LIMITS.outBytes)}, the limit for one`, 'Cut the output of its tool calls.'];
  const bytes = readFileSync(file);
  const cause = whyNotText(bytes);
  if (cause) return [cause, 'Give the log as UTF-8 text, uncompressed.'];
  if (isSavedLog(bytes.toString())) return null;
  const clis = choiceOf(Object.keys(ADAPTERS));
  const remedy = `Give JSON lines such as {"type":"tool","command":"ls","at":"2026-08-27T10:00:00Z"}, or the JSON log of ${clis}.`;
  return ['is in no known format', remedy];
}

export const transcriptsCanBeRead: Rule = function* ({ spec, references }) {
  for (const { account, path: place } of writtenAccounts(spec)) {
    if (!account?.transcript) continue;
    const path = [...place, 'transcript'];
    const { file, workspace } = account.transcript;
    if (place.length === 2 && spec.cells.length > 1) {
      const message = `${showPath(path)} is the log of one run, but the study has ${spec.cells.length} cells.`;
      yield { path, message, remedy: 'Give each cell its own under the arm\'s "cells".' };
    }
    if (workspace !== undefined && !workspace.startsWith('/')) {
      const message = `${showPath([...path, 'workspace'])} must be an absolute path, as that run saw it.`;
      yield { path: [...path, 'workspace'], message, remedy: 'Write it in full, such as /home/dev/app.' };
    }
    const { absolute = '', written } = references.find(({ key }) => key === file) ?? {};
    const [cause, remedy] = (isFile(absolute) && whyNotATranscript(absolute)) || [];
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
