import { isAnnotation, isComment, isFunction, isImport, isName, ofType } from './nodes.js';
import type { Node, Source } from './parser.js';

/** A function, type, constant or member that other code can name. */
export interface Declaration {
  name: string;
  /** Its head on one line, without a body or a value. */
  signature: string;
  /** The head of the class, struct or other type that holds it. */
  owner: string | null;
  /** It is reached through a value or a type, as a method or a field is. */
  isMember: boolean;
  /** The language keeps code in other files from using it. */
  isPrivate: boolean;
  nameNode: Node;
}

const isTypeDeclaration = ofType(`class_declaration abstract_class_declaration class_definition interface_declaration
  enum_declaration record_declaration annotation_type_declaration type_alias_declaration type_spec type_alias
  struct_item enum_item union_item trait_item type_item macro_definition`);
const isSignature = ofType(`function_signature method_signature abstract_method_signature method_elem
  function_signature_item`);
const isField = ofType(`field_definition public_field_definition property_signature field_declaration enum_variant
  enum_constant enum_assignment`);
const isValue = ofType('variable_declarator const_spec var_spec const_item static_item assignment');
const isOwner = (node: Node) => isTypeDeclaration(node) || node.type === 'impl_item' || node.type === 'class';
/** These hold the keywords and modifiers of a declaration. */
const isWrapper = ofType(`export_statement ambient_declaration lexical_declaration variable_declaration
  field_declaration constant_declaration type_declaration const_declaration var_declaration`);

/** A factory that a whole file is wrapped in, as in `(function () { … })()`. What it declares is not local. */
const isModuleWrapper = (node: Node) =>
  node.type === 'function_expression' && node.parent?.closest(isFunction) === undefined && !isBound(node);
const isBound = ({ field }: Node) => field === 'value' || field === 'right';
const isLocal = (node: Node) => node.parent?.closest((outer) => isFunction(outer) && !isModuleWrapper(outer));

/** The names that a node declares, if it is a declaration. */
function namesOf(node: Node): Node[] {
  if (node.field === 'name' && node.parent?.type === 'enum_body') return [node];
  if (node.type === 'assignment_expression') {
    const left = node.child('left');
    const isMethod = left?.type === 'member_expression' && isFunction(node.child('right'));
    return isMethod || /^(?:module\.)?exports\.[\w$]+$/.test(left?.text ?? '') ? (left?.parts.slice(-1) ?? []) : [];
  }
  if (isImport(node) || (isFunction(node) && isBound(node))) return [];
  if (!(isFunction(node) || isTypeDeclaration(node) || isSignature(node) || isField(node) || isValue(node))) return [];
  return node.children.filter((child) => /^(?:name|left|property)$/.test(child.field ?? '') && isName(child));
}

/** Where a declaration's body or value starts. The parameters of a function that is assigned belong to its head. */
export function headEnd(node: Node): number {
  if (node.type === 'enum_variant') return node.end;
  if (node.type === 'macro_definition') return node.child('name')?.end ?? node.end;
  if (node.type === 'type_alias_declaration') {
    const value = node.child('value');
    return value?.type === 'object_type' ? value.start : node.end;
  }
  if (node.type === 'type_spec') {
    const type = node.child('type');
    return /^(?:struct|interface)_type$/.test(type?.type ?? '') ? (type?.children[0]?.end ?? node.end) : node.end;
  }
  const value = node.child('value') ?? node.child('right');
  if (value && isFunction(value)) return headEnd(value);
  const body = node.child('body');
  if (body?.type === 'ordered_field_declaration_list') return node.end;
  return (body ?? value ?? node.child('arguments'))?.start ?? node.end;
}

function headOf(node: Node): string {
  let outer = node;
  while (outer.parent && isWrapper(outer.parent)) outer = outer.parent;
  const end = headEnd(node);
  // In `const ( A = 1; B = 2 )`, the head of B is the keyword and B alone.
  const isSkipped = (part: Node) =>
    isComment(part) ||
    isAnnotation(part) ||
    (part.end <= node.start && (part.type === node.type || /^[(,;]$/.test(part.type)));
  let [head, at] = ['', outer.start];
  const slice = (to: number) => outer.text.slice(at - outer.start, to - outer.start);
  for (const part of outer.all()) {
    if (part.start >= end) break;
    if (part.start < at || !isSkipped(part)) continue;
    head += slice(part.start);
    at = part.end;
  }
  return (head + slice(end))
    .replace(/([(<[])\s*\n\s*/g, '$1')
    .replace(/,?\s*\n\s*([)>\]])/g, '$1')
    .replace(/\s+/g, ' ')
    .replace(/ ?(?:=>|[=:;,])? ?$/, '')
    .trim();
}

function isPrivate({ language }: Source, node: Node, signature: string): boolean {
  if (language !== 'rust') return /^(?:\w+ )*private /.test(signature);
  const owner = node.parent?.closest(isOwner);
  const followsOwner = owner && (/^(?:trait|enum)_item$/.test(owner.type) || owner.child('trait'));
  return !followsOwner && !/^(?:pub\b|macro_rules)/.test(signature);
}

/** What a file declares outside the bodies of its functions. */
export function declarationsOf(source: Source): Declaration[] {
  return source.nodes.flatMap((node) => {
    const names = namesOf(node);
    if (names.length === 0 || isLocal(node)) return [];
    const signature = headOf(node);
    const owner = node.parent?.closest(isOwner);
    const isExport = /^(?:module\.)?exports\./.test(signature);
    return names.map((nameNode) => ({
      name: nameNode.text,
      signature,
      owner: owner ? headOf(owner) : null,
      isMember: !isExport && (owner !== undefined || /^(?:property|field)_/.test(nameNode.type)),
      isPrivate: isPrivate(source, node, signature),
      nameNode,
    }));
  });
}

/** Whether a node declares a type, or a member that has no body. No part of one is an implementation. */
export function isPureDeclaration(node: Node): boolean {
  if (isSignature(node)) return true;
  if (/^(?:class|abstract_class|enum|record|interface)_|^(?:trait_item|macro_definition)$/.test(node.type))
    return false;
  if (isTypeDeclaration(node)) return true;
  const holdsValue = (part: Node) => part.field === 'value' || part.field === 'right' || part.field === 'body';
  return (
    (isField(node) || node.type === 'assignment') && ![node, ...node.parts].some((own) => own.parts.some(holdsValue))
  );
}

/** Whether a node is a type or a function with a name, whose head a task may state. */
export const hasHead = (node: Node): boolean =>
  isOwner(node) || (isFunction(node) && (isBound(node) || node.child('name') !== undefined || isExported(node)));

const isExported = (node: Node) => node.parent?.type === 'export_statement';
