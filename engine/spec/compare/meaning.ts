import { posix } from 'node:path';
import { isRecord } from '../../base/json.js';
import { withoutPlaces } from '../digest.js';
import type { Path } from '../finding.js';
import { digestEntries } from '../inputs.js';
import type { Spec } from '../types.js';
import { CommitName, Content, isCommitId } from './leaves.js';
import type { InputReader } from './types.js';

/** A file of the study's inputs. */
export interface PinnedFile {
  /** The key of `Spec.inputs` that covers it. */
  key: string;
  content: Content;
  exposed: boolean;
  /** Set inside a folder only: the pin of a lone file does not cover its mode. */
  executable?: true;
}

/** A spec with everything taken out that is only a way of writing it. */
export interface Meaning {
  /** Without `inputs`. Cells are a map by id, and files are their content. */
  settings: Record<string, unknown>;
  files: Map<string, PinnedFile>;
  /** Key of `Spec.inputs` -> the digest of what is there. */
  digests: Map<string, string>;
  /** Path of a file -> the places that name it with `{ file }` or `uses`. */
  references: Map<string, Path[]>;
  /** The texts that reach into `$TRIAL_INPUTS`. */
  commands: { place: Path; text: string }[];
}

/** Lists whose order means nothing. */
const SETS = new Set([
  'vary',
  'secrets',
  'network',
  'setupNetwork',
  'mounts',
  'key',
  'tests',
  'fixtures',
  'expect',
  'mustRun',
]);
/** Maps whose keys are the author's own words, so that `file` or `prompt` there is just a name. */
const FREE_MAPS = new Set(['env', 'tags']);

function readInputs(spec: Spec, reader: InputReader): Pick<Meaning, 'files' | 'digests'> {
  const [files, digests] = [new Map<string, PinnedFile>(), new Map<string, string>()];
  for (const [key, pin] of Object.entries(spec.inputs)) {
    const entries = reader.list(key) ?? [{ path: '', executable: false, sha256: pin.sha256 }];
    digests.set(key, digestEntries(entries));
    for (const { path, sha256, executable } of entries) {
      const file = posix.join(key, path);
      files.set(file, {
        key,
        content: new Content(sha256, { file, sha256 }, () => reader.text(file)),
        exposed: pin.expose || files.get(file)?.exposed === true,
        ...(executable && path !== '' && { executable }),
      });
    }
  }
  return { files, digests };
}

function isCommit(place: Path): boolean {
  if (place[0] === 'cells') return place.length === 3 && (place[2] === 'base' || place[2] === 'oracle');
  return place[0] === 'arms' && place.at(-1) === 'commit';
}

function isSet(list: unknown[], place: Path): boolean {
  if (place.includes('with') || !list.every((item) => typeof item === 'string')) return false;
  // Among globs that exempt, the last one to match decides.
  if (place.at(-1) === 'protect') return !list.some((glob) => glob.startsWith('!'));
  return SETS.has(String(place.at(-1)));
}

/** Cells by id. One whose base is only a name is told by its repository too. */
function placeless(spec: Spec): Record<string, unknown> {
  const { inputs: _, cells, ...rest } = withoutPlaces(spec) as Spec;
  const entries = cells.map(({ id, ...cell }, index) => [
    id,
    { ...cell, repo: isCommitId(cell.base) ? null : spec.cells[index]?.repo },
  ]);
  return { ...rest, cells: Object.fromEntries(entries) };
}

export function meaningOf(spec: Spec, reader: InputReader): Meaning {
  const { files, digests } = readInputs(spec, reader);
  const references = new Map<string, Path[]>();
  const commands: Meaning['commands'] = [];

  function refer(file: string, place: Path): unknown {
    const inside = files.has(file) ? [] : [...files.keys()].filter((path) => path.startsWith(`${file}/`));
    for (const path of [file, ...inside]) references.set(path, [...(references.get(path) ?? []), place]);
    if (inside.length === 0) return files.get(file)?.content ?? { file };
    return Object.fromEntries(inside.map((path) => [path.slice(file.length + 1), files.get(path)?.content]));
  }

  function visit(value: unknown, place: Path): unknown {
    const [parent, key] = [String(place.at(-2)), place.at(-1)];
    if (typeof value === 'string') {
      if (value.includes('TRIAL_INPUTS')) commands.push({ place, text: value });
      if (FREE_MAPS.has(parent)) return value;
      if (key === 'prompt') return Content.inline(value);
      if (key === 'uses' && value.startsWith('./')) return refer(value.slice(2), place);
      return isCommit(place) ? new CommitName(value) : value;
    }
    if (value === null && parent === 'files') return 'removed';
    if (Array.isArray(value)) {
      if (key === 'args' && value.length === 0) return null;
      return isSet(value, place) ? [...new Set(value)].sort() : value.map((item, at) => visit(item, [...place, at]));
    }
    if (!isRecord(value)) return value;
    const { file } = value;
    const namesInput = typeof file === 'string' && Object.keys(value).length === 1 && !FREE_MAPS.has(String(key));
    if (namesInput && key !== 'auth') return refer(file, place);
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, visit(inner, [...place, name])]));
  }

  return { settings: visit(placeless(spec), []) as Meaning['settings'], files, digests, references, commands };
}
