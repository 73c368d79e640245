import type { Node } from './parser.js';

/* What the nodes of the grammars mean. Their type names seldom clash, so one list serves every language. */

/** A test for a node of one of these types, which are separated by white space. */
export function ofType(types: string): (node: Node | null | undefined) => boolean {
  const set = new Set(types.trim().split(/\s+/));
  return (node) => node?.named === true && set.has(node.type);
}

export const isComment = ofType('comment line_comment block_comment hash_bang_line');
export const isString = ofType(
  'string template_string string_literal raw_string_literal interpreted_string_literal text_block',
);
export const isNumber = ofType(`number integer float int_literal float_literal integer_literal decimal_integer_literal
  decimal_floating_point_literal`);
export const isName = ofType(`identifier property_identifier shorthand_property_identifier type_identifier
  shorthand_property_identifier_pattern field_identifier shorthand_field_identifier package_identifier`);
export const isAnnotation = ofType('decorator annotation marker_annotation attribute_item inner_attribute_item');
export const isCall = ofType(
  'call call_expression method_invocation macro_invocation new_expression object_creation_expression',
);
export const isBlock = ofType('statement_block block constructor_body');
const isBinary = ofType('binary_expression binary_operator boolean_operator comparison_operator');
export const isThrow = ofType('throw_statement raise_statement');
export const isReturn = ofType('return_statement return_expression');
export const isFunction = ofType(`function_declaration generator_function_declaration function_expression
  generator_function arrow_function method_definition function_definition lambda method_declaration func_literal
  function_item closure_expression constructor_declaration compact_constructor_declaration lambda_expression`);
/** Text that only a type checker reads. */
export const isType = ofType(`type_annotation type_alias_declaration type_arguments type_parameters literal_type type
  type_alias_statement array_type`);

const isImportStatement = ofType(`import_statement import_from_statement future_import_statement import_declaration
  package_clause package_declaration use_declaration extern_crate_declaration`);
const isDeclarator = ofType('variable_declarator');

/** What a call calls, such as `errors.New`, `panic!` or `new TypeError`. */
export function calleeOf(call: Node): string {
  const list = call.child('arguments') ?? call.children.at(-1);
  return call.text.slice(0, (list?.start ?? call.end) - call.start).trim();
}

const isRequire = (node: Node | undefined): boolean => /^(?:await )?(?:require|import)\(['"]/.test(node?.text ?? '');

/** A statement that brings in another module, or the call that does. */
export function isImport(node: Node): boolean {
  if (isImportStatement(node)) return true;
  if (node.type === 'mod_item') return !node.child('body');
  if (node.type === 'export_statement') return node.child('source') !== undefined;
  if (isDeclarator(node)) return isRequire(node.child('value'));
  return node.type === 'call_expression' && /^(?:require|import)$/.test(node.children[0]?.text ?? '');
}

/** A string that stands alone, such as Python's docstring or `'use strict'`. */
export function isBareString(node: Node): boolean {
  return node.type === 'string' && node.parent?.type === 'expression_statement' && node.parent.parts.length === 1;
}

const MAKES_ERROR = /(?:Error|Exception|Warning)f?$|^(?:Err|errors\.\w+|super|panic!?|bail!|anyhow!|unreachable!)$/;

/** A call that makes an error. */
export const makesError = (node: Node): boolean => isCall(node) && MAKES_ERROR.test(calleeOf(node));

const LOGS =
  /(?:^|\.)(?:console|log|logger|logging|warnings|slog)\.\w+$|^(?:log::|tracing::)?(?:debug|trace|info|warn)!?$|^debug_assert/i;

export const isLogCall = (node: Node): boolean => isCall(node) && LOGS.test(calleeOf(node));

/** Whether a node is a part of an error that is made or thrown. A function inside one does not count. */
export function isInError(node: Node): boolean {
  const owner = node.closest((outer) => isThrow(outer) || makesError(outer) || isFunction(outer));
  return owner !== undefined && !isFunction(owner);
}

/** Rust keeps tests in the file that they test. */
export function isInlineTest(node: Node): boolean {
  if (node.type !== 'mod_item' && node.type !== 'function_item') return false;
  const siblings = node.parent?.parts ?? [];
  const earlier = siblings.slice(0, siblings.indexOf(node));
  const attributes = earlier.slice(earlier.findLastIndex((sibling) => !isAnnotation(sibling)) + 1);
  return attributes.some(({ text }) => /^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)/.test(text));
}

const isStringText = ofType(`string_fragment string_content multiline_string_fragment regex_pattern
  interpreted_string_literal_content raw_string_literal_content`);

/** A run of literal text in a file. */
export interface Fragment {
  start: number;
  text: string;
}

/** `{name}`, `{:>8}` or `%-5d` in a format string, and an escape such as `\n`. */
const PLACEHOLDER = /\{[\w:.?#<>^!+\- ]*\}|%(?:\(\w+\)|\[\d\])?[-+#\d.]*[a-zA-Z]|\\[a-zA-Z]/g;

/** The fixed parts of a string, between whatever is filled in. */
export function fragmentsOf(literal: Node): Fragment[] {
  const runs: [start: number, end: number][] = [];
  for (const part of literal.children) {
    if (!isStringText(part) && part.type !== 'escape_sequence') continue;
    const last = runs.at(-1);
    if (last?.[1] === part.start) last[1] = part.end;
    else runs.push([part.start, part.end]);
  }
  return runs.flatMap(([start, end]) => {
    const run = literal.text.slice(start - literal.start, end - literal.start);
    const masked = run.replace(PLACEHOLDER, (found) => '\n'.repeat(found.length));
    return [...masked.matchAll(/[^\r\n]+/g)].map((found) => ({ start: start + found.index, text: found[0] }));
  });
}

/** The operator of a binary expression with two operands. */
export function operatorOf(node: Node): Node | undefined {
  return isBinary(node) && node.parts.length === 2 ? node.children.find(({ named }) => !named) : undefined;
}

/** The words of `maxRetries`, `MAX_RETRIES` or `max-retries`, in lower case. */
export const wordsOfName = (name: string): string[] =>
  (name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
