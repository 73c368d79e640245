import { calleeOf, fragmentsOf, isBareString, isCall, isImport, isName, isString, ofType } from '../nodes.js';
import { type Node, parse } from '../parser.js';

/** What a cell's hidden tests spell out. Their comments and titles do not count. */
export interface TestWords {
  /** The check brings its own tests, so nothing is known of them. */
  isUnknown: boolean;
  paths: string[];
  /** Every name in their code, and every word of their strings and data. */
  names: Set<string>;
  /** The same, without the names that are only used as variables. */
  members: Set<string>;
  /** The literal runs of their strings, patterns and data. */
  texts: string[];
  /** The text of their imports. */
  imports: string[];
  numbers: Set<number>;
}

const isMemberName = ofType(`property_identifier shorthand_property_identifier shorthand_property_identifier_pattern
  field_identifier shorthand_field_identifier`);
const namesMember = ofType(
  'keyword_argument method_invocation scoped_identifier scoped_type_identifier qualified_type',
);

/** Whether a name is a key, a keyword argument, or follows `.` or `::`. */
export function isMemberUse(node: Node): boolean {
  const { field, parent } = node;
  if (isMemberName(node) || field === 'attribute' || field === 'field' || parent?.field === 'key') return true;
  return field === 'name' && namesMember(parent);
}

const TAKES_TITLE = /^(?:(?:test|it|describe|suite|context)\b|\w+\.(?:test|Run)$)/;

function isTitle(literal: Node): boolean {
  const list = literal.parent;
  if (!list?.parent || list.parts[0] !== literal || !isCall(list.parent)) return isBareString(literal);
  return list.parts.length > 1 && TAKES_TITLE.test(calleeOf(list.parent));
}

const wordsIn = (text: string) => text.match(/[A-Za-z_$][\w$]*/g) ?? [];
/** What stands for other text in a regular expression. */
const WILDCARD = /\.[*+]\??|\[[^\]]*\][*+]|\|/;

export async function readTests(tests: Record<string, string>): Promise<TestWords> {
  const variables: string[] = [];
  const members: string[] = [];
  const texts: string[] = [];
  const imports: string[] = [];
  for (const [path, text] of Object.entries(tests)) {
    const source = await parse(path, text);
    for (const line of source ? [] : text.split('\n')) texts.push(line.replace(/\\[a-z]/g, ' '));
    for (const node of source?.nodes ?? []) {
      if (isImport(node)) imports.push(node.text);
      // A macro's arguments are not parsed, and Java reaches constants by their bare names.
      const mayBeMember = node.parent?.type === 'token_tree' || source?.language === 'java';
      if (isName(node)) (mayBeMember || isMemberUse(node) ? members : variables).push(node.text);
      if ((isString(node) || node.type === 'regex') && !isTitle(node) && !node.closest(isImport)) {
        for (const fragment of fragmentsOf(node)) texts.push(fragment.text, ...fragment.text.split(WILDCARD));
      }
    }
  }
  const spelled = [...members, ...texts.flatMap(wordsIn)];
  const numbers = Object.values(tests).flatMap((text) => text.match(/(?<![\w.])\d[\d_]*(?:\.\d+)?/g) ?? []);
  return {
    isUnknown: Object.keys(tests).length === 0,
    paths: Object.keys(tests),
    names: new Set([...variables, ...spelled]),
    members: new Set(spelled),
    texts: [...new Set(texts)],
    imports,
    numbers: new Set(numbers.map((number) => Number(number.replaceAll('_', '')))),
  };
}
