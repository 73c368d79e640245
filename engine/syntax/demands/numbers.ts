import { type CodeFile, newNodes, type ParsedFile } from '../change.js';
import {
  calleeOf,
  isBlock,
  isCall,
  isFunction,
  isNumber,
  isReturn,
  isType,
  ofType,
  operatorOf,
  wordsOfName,
} from '../nodes.js';
import type { Node } from '../parser.js';
import type { Detail } from './detail.js';
import type { TestWords } from './tests.js';

/** The digits of a decimal literal. One in another base is a bit pattern, which some format has fixed. */
const digitsOf = ({ text }: Node): string => /^(?:0\.\d+|[1-9][\d_]*(?:\.\d+)?)(?![\d_.e])/i.exec(text)?.[0] ?? '';
const amountOf = (node: Node): number => Number(digitsOf(node).replaceAll('_', ''));

/** Numbers that follow from a subject, and the words that name the subject. */
const IMPLIED: [numbers: number[], subject: RegExp][] = [
  [
    [7, 12, 24, 28, 29, 30, 31, 52, 59, 60, 365, 366, 1440, 3600, 86400, 604800],
    /\b(?:minute|hour|da(?:y|te)|week|month|year|duration|calendar)/i,
  ],
  [
    [1000, 60_000, 1e6, 1e9, 3_600_000, 86_400_000],
    /(?:milli|micro|nano)?second|\b(?:ms|kilo|thousand|million|[kmg]b\b|km\b)/i,
  ],
  [[4, 100, 400], /\bleap\b/i],
  [[100], /%|\b(?:per ?)?cent/i],
  [
    [8, 16, 32, 64, 127, 128, 255, 256, 1024, 65535, 65536],
    /\b(?:bit|byte|hex|ascii|utf|rgb|colou?r|ip|port\b|[kmg]i?b\b)/i,
  ],
  [[90, 180, 360], /\b(?:degree|radian|angle|latitude|longitude)/i],
  [[1.8, 32, 273.15], /\b(?:celsius|fahrenheit|kelvin)/i],
  [[2.54, 25.4, 0.3048, 5280], /\b(?:inch|f[eo]{2}t|mile)/i],
  [
    [200, 204, 300, 301, 302, 304, 400, 401, 403, 404, 405, 429, 500, 503],
    /\b(?:http|redirect|not found|bad request|unauthori[sz]ed|forbidden)/i,
  ],
];
/** As a factor or a divisor, one of these converts a unit or a base. */
const CONVERSIONS = new Set([0.5, 0.1, 0.01, 0.001, 10, 26, 48, 65, 97, ...IMPLIED.flatMap(([numbers]) => numbers)]);

const NUMBER_WORDS =
  `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen twenty`.split(/\s+/);
const OTHER_WORDS = {
  twice: 2,
  third: 3,
  half: 0.5,
  quarter: 0.25,
  dozen: 12,
  thirty: 30,
  forty: 40,
  fifty: 50,
  sixty: 60,
  hundred: 100,
  thousand: 1000,
};

/** What a prompt's number is multiplied by, for the unit that follows it. */
const UNITS: [unit: RegExp, factors: number[]][] = [
  [/^(?:ms|millisecond)/, [0.001, 1000]],
  [/^(?:s\b|sec)/, [1000]],
  [/^min/, [60, 60_000]],
  [/^(?:h\b|hour)/, [60, 3600, 3_600_000]],
  [/^day/, [24, 86_400, 86_400_000]],
  [/^(?:k\b|ki?b|kilo|thousand)/, [1000, 1024]],
  [/^(?:m\b|mi?b|mega|million)/, [1e6, 1024, 1024 ** 2]],
  [/^(?:decimal|digit|place)/, []],
];

/** Every number that a prompt gives: as it stands, one off as at a boundary, and in the units that code uses. */
function numbersIn(prompt: string): number[] {
  const words = { ...Object.fromEntries(NUMBER_WORDS.map((word, value) => [word, value])), ...OTHER_WORDS };
  const pattern = new RegExp(
    String.raw`(\d{1,3}(?:[,_]\d{3})+|\d*\.?\d+|\b(?:${Object.keys(words).join('|')})\b)(?=[\s-]*(.{0,12}))`,
    'g',
  );
  return [...prompt.toLowerCase().matchAll(pattern)].flatMap(([, written = '', unit = '']) => {
    const value = words[written as keyof typeof words] ?? Number(written.replace(/[,_]/g, ''));
    const shares = /^(?:%|per ?cent)/.test(unit) || value < 1 ? [value < 1 ? value : value / 100] : [];
    const factors = UNITS.find(([name]) => name.test(unit))?.[1];
    return [
      ...[value, value - 1, value + 1],
      ...shares.flatMap((share) => [share, 1 - share, 1 + share, 100 - 100 * share, 100 + 100 * share]),
      ...(factors?.length === 0 ? [10 ** value] : (factors ?? []).map((factor) => value * factor)),
    ];
  });
}

const isSign = ofType('unary_expression unary_operator parenthesized_expression expression_list literal_element');
const isSetting =
  ofType(`variable_declarator assignment assignment_expression const_spec var_spec const_item static_item
  let_declaration short_var_declaration assignment_statement default_parameter typed_default_parameter assignment_pattern
  object_assignment_pattern required_parameter optional_parameter pair keyed_element field_initializer keyword_argument
  field_definition public_field_definition`);

/**
 * What a number is the value of, if someone may have chosen it: a setting, a default, a threshold or a rate. An index,
 * a count of parts or a conversion follows from the behaviour, and gives undefined.
 */
function purposeOf(literal: Node): string | undefined {
  let node = literal;
  while (node.parent && isSign(node.parent) && node.parent.parts.length === 1) node = node.parent;
  const { parent } = node;
  const value = amountOf(literal);
  if (!parent || value === 0 || value === 1 || literal.closest(isType)) return undefined;
  if (isSetting(parent)) {
    const name =
      (parent.child('name') ?? parent.child('pattern') ?? parent.child('left') ?? parent.parts[0])?.text ?? '';
    const isTable =
      (parent.parent?.parts.filter((row) => row.all().some(isNumber)).length ?? 0) >= 6 &&
      /pair|keyed/.test(parent.type);
    const words = wordsOfName(name);
    const isDerived = words.some((word) => /^(?:per|index|offset|[ijkn]|pos|start|radix|base)$/.test(word));
    return isTable || isDerived || (value === 2 && name !== name.toUpperCase()) ? undefined : words.join(' ');
  }
  const operator = operatorOf(parent)?.type ?? '';
  const owner = literal.closest((outer) => isFunction(outer) && outer.child('name') !== undefined)?.child('name')?.text;
  const place = owner ? `in ${owner}` : '';
  const callee = parent.parent && isCall(parent.parent) ? calleeOf(parent.parent) : '';
  if (/^(?:\?\?|\|\||or)$/.test(operator) || /(?:\bmin|\bmax|clamp|unwrap_or|orElse|\bget|OrDefault)$/.test(callee)) {
    return value > 2 && !/\bget$/.test(parent.parts[0] === node ? callee : '') ? place : undefined;
  }
  if (isReturn(parent) || isBlock(parent)) return value > 2 ? place : undefined;
  if (/^[<>]=?$/.test(operator)) return value >= 5 ? place : undefined;
  if (/^(?:<<|>>>?|[&|^%]|\*\*)$/.test(operator)) return undefined;
  return (value >= 10 || !Number.isInteger(value)) && !CONVERSIONS.has(value) ? place : undefined;
}

/** So many numbers in one function or list are taken for the data of some standard, such as Roman numerals. */
const NUMBERS_OF_A_TABLE = 5;

/** Versions, dates, hashes and drawings hold every number. */
const NOISE =
  /(?:\.(?:lock|sum|svg|map|snap|csv)|-lock\.\w+|\.min\.js|(?:^|\/)(?:CHANGE|HISTORY|NEWS|LICEN[CS]E)[^/]*)$/i;

/** The numbers that a change introduces and that may be arbitrary. */
export function numbersOf(change: ParsedFile[], files: CodeFile[], tests: TestWords): Detail[] {
  const known = new Set(change.flatMap(({ oldSource }) => oldSource?.nodes.filter(isNumber).map(amountOf) ?? []));
  const literals = files.flatMap((file) =>
    newNodes(file)
      .filter(isNumber)
      .map((node) => ({ file, node, value: amountOf(node), purpose: purposeOf(node) })),
  );
  const isInTable = (purpose: string) =>
    new Set(literals.filter((other) => other.purpose === purpose).map(({ value }) => value)).size >= NUMBERS_OF_A_TABLE;
  const chosen = literals.filter(
    ({ value, purpose }) => purpose !== undefined && !known.has(value) && !isInTable(purpose),
  );
  const firsts = chosen.filter(({ value }, at) => chosen.findIndex((other) => other.value === value) === at);
  return firsts.map(({ file, node, value, purpose }): Detail => {
    const text = String(value);
    // Half of it cannot overflow, and is far enough off to fail a test that only brackets the value.
    const edits = chosen
      .filter((other) => other.value === value)
      .map((other) => {
        const digits = digitsOf(other.node);
        const half = digits.includes('.') ? `${value / 2}`.replace(/^\d+$/, '$&.0') : `${Math.floor(value / 2)}`;
        return { path: other.file.path, start: other.node.start, end: other.node.start + digits.length, text: half };
      });
    const standsAlone = new RegExp(String.raw`(?<![\w.#^~:/-])${text.replace('.', '\\.')}(?![\w-]|[.:/]\d)`);
    return {
      ...{ kind: 'number', text, file: file.path, line: file.lineAt(node.start) + 1, edits },
      isInTests: [value, value - 1, value + 1].some((near) => tests.numbers.has(near)),
      isInPrompt: (prompt) =>
        numbersIn(prompt).some((stated) => Math.abs(stated - value) < 1e-9) ||
        IMPLIED.some(([numbers, subject]) => numbers.includes(value) && subject.test(prompt) && !isLimit(purpose)),
      isInBase: (content, path) => standsAlone.test(content) && !NOISE.test(path),
      wording: [purpose ? `${text} (${purpose})` : text],
    };
  });
}

/** A limit or a default is someone's choice even if it is a round number, as in `DEFAULT_DAYS = 30`. */
const isLimit = (purpose = '') =>
  /^(?!in ).*\b(?:default|timeout|delay|ttl|retries|limit|threshold|grace|expiry)\b/.test(purpose);
