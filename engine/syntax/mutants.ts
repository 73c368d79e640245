import { structuredPatch } from 'diff';
import { sha256 } from '../base/digest.js';
import { applyEdits, type CodeFile, type Edit, type Hunk, lineStarts, newNodes } from './change.js';
import { declarationsOf, isPureDeclaration } from './declarations.js';
import {
  calleeOf,
  fragmentsOf,
  isAnnotation,
  isBareString,
  isBlock,
  isCall,
  isComment,
  isFunction,
  isImport,
  isInError,
  isInlineTest,
  isLogCall,
  isNumber,
  isReturn,
  isString,
  isThrow,
  isType,
  makesError,
  ofType,
  operatorOf,
} from './nodes.js';
import type { Language, Node, Source } from './parser.js';

/** A small wrong variant of the oracle. It differs in one place of one file. */
export interface Mutant {
  file: string;
  /** In the oracle's version of the file, counted from 1. */
  line: number;
  /** The whole file. */
  text: string;
  /** From the oracle to the variant. */
  diff: string;
}

type Rule = (node: Node, language: Language) => Edit[];

const replace = ({ start, end }: Node, text: string): Edit => ({ start, end, text });
const unwrapped = (node: Node): Node =>
  node.type === 'parenthesized_expression' && node.parts[0] ? unwrapped(node.parts[0]) : node;

const isBranch = ofType('if_statement elif_clause if_expression ternary_expression conditional_expression');
const isLoop = ofType('while_statement while_expression do_statement');
const isPatternTest = ofType('let_condition let_chain');

const conditionOf = (node: Node) => (node.type === 'conditional_expression' ? node.parts[1] : node.child('condition'));

/** A branch that is never taken, and one that always is. The condition stays, so that its variables are still used. */
const forceCondition: Rule = (node, language) => {
  const condition = node.parent && conditionOf(node.parent) === node ? unwrapped(node) : undefined;
  if (!condition || isPatternTest(condition) || !(isBranch(node.parent) || isLoop(node.parent))) return [];
  const forms = language === 'python' ? ['False and', 'True or'] : ['false &&', 'true ||'];
  return forms.slice(0, isLoop(node.parent) ? 1 : 2).map((form) => replace(condition, `${form} (${condition.text})`));
};

const BOUNDARIES: Record<string, string> = { '<': '<=', '<=': '<', '>': '>=', '>=': '>' };
const FLIPS: Record<string, string> = {
  ...{ '==': '!=', '!=': '==', '===': '!==', '!==': '===', is: 'is not', 'is not': 'is', in: 'not in', 'not in': 'in' },
  ...{ '&&': '||', '||': '&&', and: 'or', or: 'and', '+': '-', '-': '+', '*': '/', '/': '*', '//': '*' },
};

/**
 * Moving the boundary of `if (x > max) x = max` or `x < 0 ? -x : x` changes nothing, and neither does moving one whose
 * case another comparison has taken. These forms are common, and would be survivors that no test can kill.
 */
function isIdleBoundary(comparison: Node): boolean {
  const operands = comparison.parts.map(({ text }) => text);
  const branch = comparison.closest((outer) => isBranch(outer) || isFunction(outer));
  const taken = branch?.type === 'conditional_expression' ? branch.parts[0] : branch?.child('consequence');
  const result = taken?.text.replace(/^[\s{]*(?:return |[\w.[\]]+ = )?|[\s;}]*$/g, '') ?? '';
  const isAbsolute = operands.includes('0') && operands.includes(result.replace(/^-/, ''));
  const isClamp = operands.includes(result) && (taken?.text.includes(' = ') || returnsOther(comparison, result));
  if (isAbsolute || isClamp) return true;
  const isEquality = (other: Node) =>
    /^===?$/.test(operatorOf(other)?.text ?? '') && other.parts.every(({ text }) => operands.includes(text));
  return (comparison.closest(isFunction)?.all() ?? []).some(
    (other) => other.start < comparison.start && isEquality(other),
  );
}

/** Whether the function can also give the comparison's other operand. */
function returnsOther(comparison: Node, result: string): boolean {
  const other = comparison.parts.find(({ text }) => text !== result)?.text;
  const isResult = ({ parent, field }: Node) =>
    isReturn(parent) ||
    isBlock(parent) ||
    parent?.type === 'expression_list' ||
    (isBranch(parent) && field !== 'condition');
  return (comparison.closest(isFunction)?.all() ?? []).some((node) => node.text === other && isResult(node));
}

const swapOperator: Rule = (node, language) => {
  const operator = operatorOf(node);
  if (!operator) return [];
  const boundary = BOUNDARIES[operator.type];
  if (boundary) return isIdleBoundary(node) ? [] : [replace(operator, boundary)];
  const joinsText = operator.type === '+' && node.all().some(isString);
  const flipped = operator.type === 'in' && language !== 'python' ? undefined : FLIPS[operator.type];
  // A whole condition is forced instead, which asks more of the tests than flipping it does.
  const outer = node.parent?.type === 'parenthesized_expression' ? node.parent : node;
  const isForced =
    /=|i[sn]/.test(operator.type) && isBranch(outer.parent) && conditionOf(outer.parent as Node) === outer;
  return flipped && !joinsText && !isForced ? [replace(operator, flipped)] : [];
};

const BOOLEANS: Record<string, string> = { true: 'false', false: 'true', True: 'False', False: 'True' };
const isBoolean = ofType('true false boolean_literal');
const RESERVES_SPACE = /^make$|with_capacity$|reserve$|Grow$|^new (?:\w*(?:Builder|List|Map|Set)|StringBuffer)\b/;

/** A value that callers are not meant to look at: a capacity, or what Go returns beside an error. */
function isIgnoredValue(node: Node): boolean {
  const { parent } = node;
  if (parent?.parent && isCall(parent.parent)) return RESERVES_SPACE.test(calleeOf(parent.parent));
  const last = parent?.type === 'expression_list' && isReturn(parent.parent) ? parent.parts.at(-1) : undefined;
  return last !== undefined && last !== node && (makesError(last) || /^(?:false|[\w.]*[eE]rr\w*)$/.test(last.text));
}

const changeConstant: Rule = (node) => {
  if (!(isBoolean(node) || isNumber(node) || isString(node)) || isIgnoredValue(node)) return [];
  if (isBoolean(node)) return [replace(node, BOOLEANS[node.text] ?? node.text)];
  if (isString(node)) {
    const fragment = fragmentsOf(node).find(({ text }) => /^[^\\]/.test(text));
    // An empty string gets a letter, and any other gets one before its first character.
    const start = /^(['"`])\1$/.test(node.text) ? node.start + 1 : fragment?.start;
    return start === undefined || isBareString(node) ? [] : [{ start, end: start, text: 'X' }];
  }
  // Beside `<` or `>`, a changed number is the moved boundary again.
  if (node.parent && BOUNDARIES[operatorOf(node.parent)?.type ?? '']) return [];
  const digits = /^(?:0|[1-9][\d_]*)(?![xob\d])/i.exec(node.text)?.[0];
  if (digits === undefined) return [];
  return [{ start: node.start, end: node.start + digits.length, text: `${BigInt(digits.replaceAll('_', '')) + 1n}` }];
};

const isNegation = (node: Node) =>
  node.type === 'not_operator' || (node.type === 'unary_expression' && node.text[0] === '!');

const dropNegation: Rule = (node) => {
  const [operand] = node.parts;
  const isForced = isBranch(node.parent) || isBranch(node.parent?.parent);
  const isDouble = operand && (isNegation(operand) || isNegation(node.parent ?? operand));
  return operand && isNegation(node) && !isForced && !isDouble ? [replace(node, operand.text)] : [];
};

const hasEffect = ofType(`call call_expression method_invocation await_expression await assignment_expression
  augmented_assignment augmented_assignment_expression compound_assignment_expr update_expression`);
const isGoStatement = ofType('assignment_statement inc_statement dec_statement');

const dropStatement: Rule = (node, language) => {
  const [expression] = node.parts;
  const setsMember = expression?.type === 'assignment' && expression.child('left')?.type !== 'identifier';
  const isStatement = node.type === 'expression_statement' && (hasEffect(expression) || setsMember);
  if (!(isStatement || isGoStatement(node)) || !node.closest(isFunction) || node.parent?.type === 'for_clause')
    return [];
  if (expression && (isLogCall(expression) || /^super\b/.test(expression.text))) return [];
  const isAlone = !(isBlock(node.parent) || node.parent?.type === 'statement_list');
  return [replace(node, language === 'python' ? 'pass' : isAlone ? '{}' : '')];
};

const isCase = ofType(`switch_case switch_default catch_clause except_clause case_clause expression_case default_case
  type_case match_arm switch_block_statement_group else_clause`);
const CRASHES: Record<Language, string> = {
  javascript: 'throw new Error("reached"); ',
  python: 'raise SystemError("reached"); ',
  go: 'panic("reached"); ',
  rust: 'panic!("reached"); ',
  java: 'if (true) throw new Error("reached"); ',
};

/** A case, or a handler, that crashes when it is reached. It has no condition that could be forced. */
const crashBranch: Rule = (node, language) => {
  const holder = node.parent?.type === 'statement_list' || isBlock(node.parent) ? node.parent : null;
  const branch = holder?.parent ?? node.parent;
  const isForced = branch?.type === 'else_clause' && !isPatternTest(branch.parent?.child('condition'));
  if (!branch || !isCase(branch) || isForced || isBlock(node) || node.type === 'statement_list') return [];
  const first = holder?.parts[0] ?? branch.parts.find(({ type }) => /_statement$|_declaration$/.test(type));
  if (isThrow(node) || /^(?:panic|unreachable|todo)\b/.test(node.text)) return [];
  if (branch.type === 'match_arm' && !holder && node.field === 'value') return [replace(node, 'panic!("reached")')];
  return node === first ? [{ start: node.start, end: node.start, text: CRASHES[language] }] : [];
};

const RULES = [forceCondition, swapOperator, changeConstant, dropNegation, dropStatement, crashBranch];

/** Code that does not run, or whose details a fair test leaves open, such as the wording of an error. */
const isInert = (node: Node) =>
  node.closest((outer) => isImport(outer) || isType(outer) || isAnnotation(outer) || isLogCall(outer)) !== undefined ||
  (node.parent !== null && isInError(node.parent));

/** The tokens that run, among some lines of a file. */
function runningTokens(source: Source | null, from: number, count: number): string {
  if (!source) return '';
  const starts = lineStarts(source.text);
  const [start, end] = [starts[from] ?? 0, starts[from + count] ?? 0];
  const isIdle = (outer: Node) =>
    isComment(outer) || isBareString(outer) || isInlineTest(outer) || isPureDeclaration(outer);
  return source.nodes
    .filter((node) => node.start >= start && node.start < end && node.children.length === 0)
    .filter((node) => !isInert(node) && !node.closest(isIdle))
    .map(({ text }) => text.replace(/^["'(){},;]$/, ''))
    .join('');
}

/** Undoes one hunk, unless it only declares, formats or comments. Other code would miss what it declares. */
function undoHunk(file: CodeFile, hunk: Hunk, declaring: number[]): Edit[] {
  const { line, oldLine, added, removed } = hunk;
  if (declaring.some((at) => at >= line && at < line + added.length)) return [];
  if (runningTokens(file.source, line, added.length) === runningTokens(file.oldSource, oldLine, removed.length))
    return [];
  const starts = lineStarts(file.source.text);
  return [{ start: starts[line] ?? 0, end: starts[line + added.length] ?? 0, text: removed.join('') }];
}

function undoHunks(file: CodeFile): Edit[] {
  if (!file.oldSource) return [];
  const known = new Set(declarationsOf(file.oldSource).map(({ name }) => name));
  const declaring = declarationsOf(file.source)
    .filter(({ name }) => !known.has(name))
    .map(({ nameNode }) => file.lineAt(nameNode.start));
  return file.hunks.flatMap((hunk) => undoHunk(file, hunk, declaring));
}

const LONGEST_DIFF = 2000;

function diffOf(path: string, before: string, after: string): string {
  const { hunks } = structuredPatch(path, path, before, after, '', '', { context: 1 });
  const lines = hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  const diff = `--- a/${path}\n+++ b/${path}\n${lines.join('\n')}\n`;
  return diff.length > LONGEST_DIFF ? `${diff.slice(0, LONGEST_DIFF)}…\n` : diff;
}

/** Takes the first of each group, then the second of each, and so on. */
function inTurns<T>(items: T[], groupOf: (item: T) => unknown): T[] {
  const seen = new Map<unknown, number>();
  const turns = items.map((item) => {
    const turn = seen.get(groupOf(item)) ?? 0;
    seen.set(groupOf(item), turn + 1);
    return { item, turn };
  });
  return turns.sort((a, b) => a.turn - b.turn).map(({ item }) => item);
}

/**
 * Wrong variants of the lines that a change adds, in an order that depends only on the change and the seed. Every
 * block of code gets one before any gets a second, so the first few are a sample of the whole change.
 */
export function* mutantsOf(files: CodeFile[], seed: number): Generator<Mutant> {
  const undone = files.map(undoHunks);
  const places = files.flatMap((file, index) => {
    const changed = newNodes(file).filter((node) => node.named && !isInert(node));
    const varied = changed.flatMap((node) =>
      RULES.flatMap((rule) => rule(node, file.source.language)).map((edit) => ({
        edit,
        block: node.closest((outer) => isBlock(outer) || isCase(outer) || isBranch(outer)) ?? file,
      })),
    );
    const hunks = (undone[index] ?? []).map((edit) => ({ edit, block: edit }));
    // Undoing the only hunk gives base again, which is known to fail. It is tried only if there is nothing else.
    const isBase = undone.flat().length === 1 && varied.length > 0 && files.flatMap((own) => own.hunks).length === 1;
    return [...varied, ...(isBase ? [] : hunks)].map((place) => ({
      ...place,
      file,
      rank: sha256(`${seed} ${file.path} ${place.edit.start} ${place.edit.text}`),
    }));
  });
  places.sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const made = new Set<string>();
  for (const { file, edit } of inTurns(places, ({ block }) => block)) {
    const text = applyEdits(file.source.text, [edit]);
    const digest = sha256(`${file.path}\n${text}`);
    if (text === file.source.text || made.has(digest) || file.source.isBrokenBy(text)) continue;
    made.add(digest);
    yield { file: file.path, line: file.lineAt(edit.start) + 1, text, diff: diffOf(file.path, file.source.text, text) };
  }
}
