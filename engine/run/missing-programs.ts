import { existsSync } from 'node:fs';
import { delimiter, isAbsolute } from 'node:path';
import type { Problem } from '../base/refusal.js';
import { findProgram } from '../sandbox/programs.js';
import type { Backend } from '../sandbox/sandbox.js';
import { type Path, showPath } from '../spec/finding.js';
import { commandsOf, programsIn } from '../spec/programs.js';
import type { Study } from '../spec/types.js';

/** `path` is a PATH that the study sets. Where this machine cannot tell, as for a folder that setup makes, it is there. */
function isThere(program: string, path: string | undefined, backend: Backend): boolean {
  if (isAbsolute(program)) return Boolean(backend.image) || /^\/(?:trial|tmp)\//.test(program) || existsSync(program);
  if (path === undefined) return backend.findProgram(program) !== null;
  const isOnThisMachine =
    !backend.image && path.split(delimiter).every((folder) => isAbsolute(folder) && existsSync(folder));
  return !isOnThisMachine || findProgram(program, path) !== null;
}

/** A cell's command is written in the cell, or else inherited from the study. */
function writtenAt(study: Study, path: Path): Path {
  const isInherited =
    path[0] === 'cells' && JSON.stringify(study.locate(path)) === JSON.stringify(study.locate(path.slice(0, 2)));
  return isInherited ? path.slice(2) : path;
}

/** A warning for each program that a command starts and that is not installed. Reading a script can err, so none stops a run. */
export function missingPrograms(study: Study, chosen: Parameters<typeof commandsOf>[1], backend: Backend) {
  const warnings = new Map<string, Problem>();
  const seen = new Set<string>();
  for (const { path, run, env } of commandsOf(study.spec, chosen)) {
    const ownPath = env?.PATH ?? study.spec.env.PATH;
    if (seen.has(`${ownPath}\0${run}`)) continue;
    seen.add(`${ownPath}\0${run}`);
    for (const program of programsIn(run)) {
      if (warnings.has(program) || isThere(program, ownPath, backend)) continue;
      const at = writtenAt(study, path);
      const lack = isAbsolute(program) ? 'does not exist' : backend.image ? 'is not in the image' : 'is not on PATH';
      warnings.set(program, {
        ...study.locate(at),
        path: showPath(at),
        message: `${showPath(at)} starts ${program}, which ${lack}.`,
        remedy: `Install ${program}. If the study's setup installs it, call it by its path.`,
        rule: 'programs-exist',
      });
    }
  }
  return [...warnings.values()];
}
