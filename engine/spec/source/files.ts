import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { inMiB, LIMITS } from '../../base/limits.js';
import { codeOf, messageOf, type Problem, Refusal } from '../../base/refusal.js';
import { byAbsolutePath } from './input-keys.js';
import { merge } from './merge.js';
import { isNull, type MapNode, positionOf } from './node.js';
import { parseYaml } from './parse.js';

type Position = Pick<Problem, 'file' | 'line' | 'column'>;

const refuse = (at: Position, message: string, remedy: string) => new Refusal('invalid', [{ ...at, message, remedy }]);

function readText(name: string, at: Position): string {
  try {
    const stats = statSync(name);
    if (!stats.isFile()) {
      throw refuse(at, `${name} is not a file.`, `Name the study's YAML file, such as ${join(name, 'study.yaml')}.`);
    }
    if (stats.size > LIMITS.specBytes) {
      const message = `${name} is larger than ${inMiB(LIMITS.specBytes)}, the limit for a study.`;
      throw refuse(at, message, 'Move long prompts into files, or split the study.');
    }
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(name));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (codeOf(error) === 'ENOENT') throw refuse(at, `${name} does not exist.`, 'Check the path.');
    if (error instanceof TypeError) throw refuse(at, `${name} is not UTF-8 text.`, 'Save it as UTF-8.');
    throw refuse(at, `${name} cannot be read: ${messageOf(error)}.`, 'Check the path and its permissions.');
  }
}

/**
 * Reads a study and those that it extends into one tree. `draft` stands in for the study's own text. `texts` are the
 * files as they were read, each with its byte order mark if it has one.
 */
export function readTree(file: string, problems: Problem[], draft?: string): { root: MapNode; texts: string[] } {
  const texts: string[] = [];
  const chain = new Map<string, string>();

  function read(name: string, at: Position): MapNode {
    const depth = texts.length;
    const text = depth === 0 && draft !== undefined ? draft : readText(name, at);
    const real = realpathSync(name);
    if (chain.has(real)) {
      throw refuse(at, `"extends" makes a cycle: ${[...chain.values(), name].join(' -> ')}.`, 'Remove one of them.');
    }
    chain.set(real, name);
    texts.push(text);

    const parsed = parseYaml(text, { name, dir: resolve(dirname(name)), depth }, problems);
    if (parsed.kind !== 'map') {
      const message = isNull(parsed) ? 'The study is empty.' : 'The study must be a map of keys.';
      throw refuse(positionOf(parsed.place), message, 'Start it with "version: 1", or see "fairtrial init".');
    }
    const own = byAbsolutePath(parsed, problems);
    const parent = own.entries.get('extends');
    if (!parent || isNull(parent)) return own;
    if (parent.kind !== 'scalar' || parent.text.trim() === '') {
      throw refuse(positionOf(parent.place), '"extends" must be the path of one study.', 'Write it like base.yaml.');
    }
    const parentName = isAbsolute(parent.text) ? parent.text : join(dirname(name), parent.text);
    return merge(read(parentName, positionOf(parent.place)), own) as MapNode;
  }

  return { root: read(file, {}), texts };
}
