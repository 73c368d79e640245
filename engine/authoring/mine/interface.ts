import { posix } from 'node:path';
import { codeLines } from '../../checks/source-lines.js';
import type { Change, EditedFile } from './change.js';
import { declarationsOf } from './declarations.js';
import { importsOf, readManifest } from './runners/node-manifest.js';

/** What the hidden tests rely on that base does not have, and so what no solution could guess. */
export interface Interface {
  files: { path: string; created: boolean; signatures: string[] }[];
  /** Options, fields and exports. */
  names: string[];
  /** Texts that the tests compare. */
  texts: string[];
  packages: string[];
}

const STRING = /"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`((?:\\.|[^`\\])*)`/g;
const PLACEHOLDER = /\$?\{[^{}]*\}|%[sdr]/;
const MOST = 20;

const codeOf = (files: EditedFile[], lines: (file: EditedFile) => string[]): string =>
  files.flatMap((file) => codeLines(lines(file), file.path).filter((line) => line.length < 1000)).join('\n');
const wordsOf = (text: string): Set<string> => new Set(text.match(/[A-Za-z_$][\w$]*/g));
const found = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap((match) => match.slice(1).find(Boolean) ?? []);

/** The names that tests take from elsewhere: members, keys, keyword arguments and imports, but not their own variables. */
function foreignNames(tests: string): Set<string> {
  const code = tests.replace(STRING, '""');
  const used = found(code, /(?:\.|::)([A-Za-z_$][\w$]*)|[{,(\n]\s*([A-Za-z_$][\w$]*)(?::(?!:)|=(?![=>]))/g);
  const imports = found(code, /\bimport ([^"\n]+)|\buse ([^;]+);|\{([^{}]*)\}\s*(?:from|=\s*require)/g);
  return new Set([...used, ...wordsOf(imports.join(' '))]);
}

/** A method that the solution only calls, such as `startsWith`, is the language's and not the project's. */
const introduces = (code: string, name: string): boolean =>
  new RegExp(
    `(?<![\\w$.:])${name.replaceAll('$', '\\$')}(?![\\w$.])|\\.${name.replaceAll('$', '\\$')}(?![\\w$(])`,
  ).test(code);

/** Literals of the solution that the tests repeat, whole or between their placeholders, and the reverse. */
function sharedTexts(added: string, tests: string, before: string): string[] {
  const isNew = (text: string) => /[A-Za-z]{2}/.test(text) && !before.includes(text);
  const [ours, theirs] = [found(added, STRING), found(tests, STRING)];
  const isRepeated = (text: string) =>
    theirs.includes(text) || text.split(PLACEHOLDER).some((part) => part.length >= 10 && tests.includes(part));
  const repeated = ours.filter((text) => isNew(text) && isRepeated(text));
  const parts = [...theirs, ...found(tests, /[(,] ?\/\^?([\w ',:-]+)\$?\//g)].filter(
    (text) => text.length >= 8 && isNew(text) && ours.some((own) => own.includes(text) && !repeated.includes(own)),
  );
  const modules = importsOf(added);
  // A placeholder holds the solution's own code, and does not show what it turns into. The test's text does.
  const shown = repeated.flatMap((text) => {
    const fixed = text.split(PLACEHOLDER);
    const example = theirs.find((own) => fixed.length > 1 && fixed.every((part) => own.includes(part)));
    return [theirs.includes(text) ? text : fixed.join('…'), ...(example ? [example] : [])];
  });
  return [...new Set([...shown, ...parts])].filter((text) => !modules.includes(text));
}

export async function interfaceOf({ base, oracle, sources, tests }: Change): Promise<Interface> {
  const testCode = codeOf(tests, ({ added }) => added);
  const added = codeOf(sources, (file) => file.added);
  const before = sources.map((file) => file.before).join('\n');
  const mentioned = wordsOf(testCode.replace(STRING, '""'));
  const foreign = foreignNames(testCode);
  const own = new Set(tests.flatMap(({ after, path }) => declarationsOf(after, path)).map(({ name }) => name));
  const isUsed = (name: string) => foreign.has(name) || (mentioned.has(name) && !own.has(name));

  const imported = wordsOf(
    [...importsOf(testCode), ...found(testCode, /^(?:from|import|use) (.*)/gm)].join(' ').replaceAll('-', '_'),
  );
  const files = sources.map(({ path, created, before: old, after }) => {
    const known = new Set(declarationsOf(old, path).map(({ signature }) => signature));
    const fresh = declarationsOf(after, path).filter(({ name, signature }) => isUsed(name) && !known.has(signature));
    const module = posix.basename(path.replace(/(?:\/(?:index|__init__|mod))?\.\w+$/, '')).replaceAll('-', '_');
    const signatures = [...new Set(fresh.map(({ signature }) => signature))].slice(0, MOST);
    return { path, created, signatures, isWanted: signatures.length > 0 || (created && imported.has(module)) };
  });

  const shown = wordsOf(files.flatMap(({ signatures }) => signatures).join(' '));
  const old = wordsOf(
    `${codeOf(sources, (file) => file.before.split('\n'))} ${tests.map((file) => file.before).join(' ')}`,
  );
  const names = [...foreign].filter(
    (name) => name.length > 2 && !old.has(name) && !shown.has(name) && !own.has(name) && introduces(added, name),
  );
  const [had, has] = await Promise.all([readManifest(base), readManifest(oracle)]);
  const wanted = importsOf(testCode).map((name) => /^(?:@[^/]+\/)?[^/]+/.exec(name)?.[0]);
  return {
    files: files.filter(({ isWanted }) => isWanted),
    names: names
      .filter((name) => !/^(?:from|import|require|const|self|else|type|default|length|prototype)$/.test(name))
      .slice(0, MOST),
    texts: sharedTexts(added, testCode, before)
      .filter((text) => !names.includes(text))
      .slice(0, MOST),
    packages: Object.keys(has.packages)
      .filter((name) => !(name in had.packages) && wanted.includes(name))
      .map((name) => `${name}@${has.packages[name]}`),
  };
}
