import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { Document, isMap, type Node, type Pair, parse, parseDocument, type YAMLMap } from 'yaml';
import { writeAtomic } from '../base/files.js';
import { canonical, mapAt, valueAt } from '../base/json.js';
import { messageOf, unmet } from '../base/refusal.js';
import { choiceOf } from '../base/text.js';
import { type AgentName, isRecorded } from '../spec/agents.js';
import { type ArmKeys, type ArmOptions, armKeysOf } from './arm-options.js';
import { freePath } from './study-folder.js';

/* Writes what to compare into a study file. Its other keys and its comments stay. */

export interface WrittenArms {
  /** The arms that run an agent. */
  arms: string[];
  /** What the study's `decide` asks, in words. Null if it has none. */
  question: string | null;
  /** A copy of the study as it was, if arms or a decision in it were replaced. */
  earlierStudy: string | null;
}

/** Every scalar stays the text that was typed, so that `base: 0123456` is written back as it is. */
const asTyped = (text: string): Document => parseDocument(text, { schema: 'failsafe' });

function nodeOf(value: unknown): Node {
  const document = new Document([value], { aliasDuplicateObjects: false });
  return asTyped(document.toString({ collectionStyle: 'flow', lineWidth: 0 })).get(0, true) as Node;
}

const liveArms = (study: unknown) =>
  Object.entries(mapAt(study, 'arms')).filter(([, arm]) => arm && !isRecorded(arm as { agent: AgentName }));

function questionOf(study: unknown): string | null {
  const { baseline, margin, saves } = mapAt(study, 'decide');
  if (baseline === undefined) return null;
  const others = choiceOf(liveArms(study).flatMap(([name]) => (name === baseline ? [] : name)));
  const saving = saves ? `, and save ${saves === 'seconds' ? 'time' : saves}` : '';
  if (margin === undefined) return `Does ${others} pass more tasks than ${baseline}${saving}?`;
  const points = Number(String(margin).replace(/ ?%$/, 'e-2')) * 100;
  return `Does ${others} stay within ${Number(points.toFixed(2))} points of the pass rate of ${baseline}${saving}?`;
}

/** The paths under every `file` key. */
function filesIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    key === 'file' && typeof inner === 'string' ? inner : filesIn(inner),
  );
}

/** Sets a top-level key. A new one goes below the arms. */
function place(document: Document, key: string, value: unknown): void {
  const { items } = document.contents as YAMLMap;
  if (value === undefined) document.delete(key);
  else if (document.has(key)) document.set(key, nodeOf(value));
  else {
    const pair = document.createPair(key, nodeOf(value)) as Pair;
    items.splice(items.findIndex((item) => String(item.key) === 'arms') + 1, 0, pair);
  }
}

function replaceArms(document: Document, before: unknown, { arms = {}, vary, decide }: ArmKeys): void {
  for (const [name] of liveArms(before)) document.deleteIn(['arms', name]);
  for (const [name, arm] of Object.entries(arms)) document.setIn(['arms', name], nodeOf(arm));
  // These comments are the examples of arms to add.
  const map = document.get('arms', true);
  if (isMap(map) && /^ (codex:|FILL IN)/.test(map.comment ?? '')) map.comment = null;
  if (isMap(map) && /^ FILL IN/.test(map.commentBefore ?? '')) map.commentBefore = null;
  place(document, 'decide', decide);
  place(document, 'vary', vary);

  const after = parse(document.toString(), { merge: true });
  const question = String(valueAt(before, 'question') ?? '');
  if (question.startsWith('Which agent ') || question === questionOf(before))
    place(document, 'question', questionOf(after) ?? 'Which agent passes these tasks?');
  // A file that only a replaced arm named would otherwise have to stay as it is for the study to run.
  const [named, text] = [filesIn(after), canonical({ ...after, inputs: null })];
  for (const file of filesIn(liveArms(before)))
    if (!named.includes(file) && !text.includes(file) && document.hasIn(['inputs', file]))
      document.deleteIn(['inputs', file]);
}

export interface Writing {
  /** Nobody has edited the study, so no copy of it is kept. */
  isNew?: boolean;
  /** The study has no pass or fail for a decision to rest on. */
  isScoredOnly?: boolean;
}

/** Makes the study's arms, decision and budget those that the options ask for. What they leave out stays. */
export function writeArms(file: string, options: ArmOptions, writing: Writing = {}): WrittenArms {
  const dir = realpathSync(dirname(file));
  const keys = armKeysOf(options, (path) => relative(dir, resolve(path)));
  if (writing.isScoredOnly) keys.decide = undefined;
  const text = readFileSync(file, 'utf8');
  try {
    const [before, document] = [parse(text, { merge: true }), asTyped(text)];
    const comparisonOf = (study: unknown) =>
      JSON.stringify([Object.fromEntries(liveArms(study)), valueAt(study, 'vary'), valueAt(study, 'decide')]);
    const isOther = keys.arms !== undefined && comparisonOf(before) !== comparisonOf(keys);
    if (isOther) replaceArms(document, before, keys);
    if (keys.budget) place(document, 'budget', { ...mapAt(before, 'budget'), ...keys.budget });
    for (const [path, digest] of Object.entries(keys.inputs)) {
      const hasKeys = isMap(document.getIn(['inputs', path]));
      document.setIn(hasKeys ? ['inputs', path, 'sha256'] : ['inputs', path], nodeOf(digest));
    }

    const edited = document.toString({ lineWidth: 0 }).replace(/\r?\n/g, text.includes('\r\n') ? '\r\n' : '\n');
    const after = parse(edited, { merge: true });
    const keepsCopy = isOther && !writing.isNew && liveArms(before).length > 0;
    const earlierStudy = keepsCopy ? freePath(join(dirname(file), 'study-earlier.yaml')) : null;
    if (earlierStudy) writeFileSync(earlierStudy, text, { flag: 'wx' });
    if (canonical(after) !== canonical(before)) writeAtomic(realpathSync(file), edited);
    return { arms: liveArms(after).map(([name]) => name), question: questionOf(after), earlierStudy };
  } catch (error) {
    throw unmet(
      `The arms cannot be written into ${file}: ${messageOf(error)}.`,
      'Its cells are kept. Edit its "arms" yourself.',
    );
  }
}
