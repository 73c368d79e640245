import type { ParsedFile } from '../../syntax/change.js';
import { type Declaration, declarationsOf } from '../../syntax/declarations.js';
import { detailsOf, type Measured } from '../../syntax/demands/search.js';
import { readTests } from '../../syntax/demands/tests.js';
import { parse } from '../../syntax/parser.js';
import type { Change } from './change.js';
import { importsOf, readManifest } from './runners/node-manifest.js';

/** What the hidden tests rely on that base does not have, and so what no solution could guess. */
export interface Interface {
  /** A member's signature is indented under the head of its class. */
  files: { path: string; created: boolean; signatures: string[] }[];
  /** Options, fields and exports. */
  names: string[];
  /** Texts that the tests compare. */
  texts: string[];
  numbers: string[];
  packages: string[];
}

const textsOf = ({ tests }: Change) => Object.fromEntries(tests.map(({ path, after }) => [path, after]));

/** What the runs left undecided is stated too, since that does no harm. */
const isNeeded = ({ finding }: Measured) => finding === 'demanded' || finding === null;

/** Before any check has run, all that the tests spell out is taken to be needed. A number never is. */
async function guessDetails(change: Change, files: ParsedFile[]): Promise<Measured[]> {
  const old = change.tests.map(({ before }) => before);
  const details = await detailsOf(files, textsOf(change), [...change.base.paths]);
  return details
    .filter(
      ({ kind, isInTests, isInBase }) => kind !== 'number' && isInTests && !old.some((text) => isInBase(text, '')),
    )
    .map(({ kind, text, file, line, wording = [text] }) => ({ kind, text, file, line, wording, finding: null }));
}

/** Returns a function for the new and changed declarations of a file that the tests use. */
async function usedDeclarations(change: Change): Promise<(file: ParsedFile) => Declaration[]> {
  const { names, members } = await readTests(textsOf(change));
  const changed = new Set(change.tests.flatMap(({ added }) => added.flatMap((line) => line.match(/[\w$]+/g) ?? [])));
  const sources = await Promise.all(change.tests.map(({ path, after }) => parse(path, after)));
  const own = new Set(sources.flatMap((source) => (source ? declarationsOf(source) : [])).map(({ name }) => name));
  const isUsed = ({ name, isMember, isPrivate }: Declaration) =>
    !isPrivate && changed.has(name) && (isMember ? members.has(name) : names.has(name) && !own.has(name));
  const keyOf = ({ owner, signature }: Declaration) => `${owner} ${signature}`;
  return ({ source, oldSource }) => {
    const known = new Set(oldSource ? declarationsOf(oldSource).map(keyOf) : []);
    return (source ? declarationsOf(source) : []).filter((found) => isUsed(found) && !known.has(keyOf(found)));
  };
}

function layOut(declarations: Declaration[]): string[] {
  const heads = new Set(declarations.map(({ owner, signature }) => owner ?? signature));
  return [...heads].flatMap((head) => [
    head,
    ...new Set(declarations.filter(({ owner }) => owner === head).map(({ signature }) => `  ${signature}`)),
  ]);
}

async function packagesOf({ base, oracle, tests }: Change): Promise<string[]> {
  const [had, has] = await Promise.all([readManifest(base), readManifest(oracle)]);
  const imports = importsOf(tests.flatMap(({ added }) => added).join('\n'));
  const wanted = imports.map((name) => /^(?:@[^/]+\/)?[^/]+/.exec(name)?.[0]);
  return Object.keys(has.packages)
    .filter((name) => !(name in had.packages) && wanted.includes(name))
    .map((name) => `${name}@${has.packages[name]}`);
}

/** `measured` comes from the gate `fair-prompt`. What it found that the tests do not need is left out. */
export async function interfaceOf(change: Change, files: ParsedFile[], measured?: Measured[]): Promise<Interface> {
  const details = measured ?? (await guessDetails(change, files));
  const needed = details.filter(isNeeded);
  const ofKind = (kind: Measured['kind']) => needed.filter((detail) => detail.kind === kind);
  const isFree = ({ name }: Declaration) => details.some(({ text, finding }) => text === name && finding === 'free');
  const usedIn = await usedDeclarations(change);
  const listed = files.map((file) => ({
    path: file.path,
    created: file.before === null,
    signatures: layOut(usedIn(file).filter((declaration) => !isFree(declaration))),
  }));
  const unlisted = ofKind('path').filter(({ file }) => !listed.some(({ path }) => path === file));
  const shown = new Set(listed.flatMap(({ signatures }) => signatures.join(' ').match(/[\w$]+/g) ?? []));
  const wordings = (kind: Measured['kind']) => [...new Set(ofKind(kind).flatMap(({ wording }) => wording))];
  return {
    files: [
      ...listed.filter(
        ({ path, signatures }) => signatures.length > 0 || ofKind('path').some(({ file }) => file === path),
      ),
      ...unlisted.map(({ file }) => ({ path: file, created: true, signatures: [] })),
    ],
    names: wordings('name').filter((name) => !shown.has(name)),
    texts: wordings('text'),
    numbers: wordings('number'),
    packages: await packagesOf(change),
  };
}

/** The interface, if a prompt does not state all of it that was measured. */
export async function missingFrom(prompt: string, change: Change, files: ParsedFile[], measured: Measured[]) {
  const details = await detailsOf(files, textsOf(change), [...change.base.paths]);
  const isStated = ({ kind, text }: Measured) =>
    details.some((detail) => detail.kind === kind && detail.text === text && detail.isInPrompt(prompt));
  const left = measured.filter((detail) => !isStated(detail));
  return left.some(isNeeded) ? interfaceOf(change, files, left) : null;
}
