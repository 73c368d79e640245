import type { Problem } from '../../base/refusal.js';
import { suggest } from '../suggest.js';

/* Follows a template through the schema of its data, since a misspelt field would only show as a blank. */

export interface Shape {
  type?: string;
  anyOf?: Shape[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
}

/** What a template may name, and the words for it in a message. */
export interface Vocabulary {
  data: { name: string; shape: Shape };
  /** Each takes one value. */
  helpers: string[];
  parts: { of: string; names: string[] };
}

/** A shape of `{}` is unknown, and any name in it passes. */
interface Scope {
  /** The innermost is last. */
  contexts: Shape[];
  variables: Map<string, Shape>;
}

type Node = hbs.AST.Node;
type Call = Pick<hbs.AST.BlockStatement, 'path' | 'params' | 'loc'> & Partial<hbs.AST.BlockStatement>;

const BLOCKS = ['if', 'unless', 'each', 'with'];

function withoutNull(shape: Shape): Shape {
  const [only = {}, ...others] = shape.anyOf?.filter(({ type }) => type !== 'null') ?? [shape];
  return others.length === 0 ? only : {};
}

const entryOf = ({ items, additionalProperties: values }: Shape): Shape =>
  withoutNull(items ?? (typeof values === 'object' ? values : {}));

export function nameProblems(template: hbs.AST.Program, { data: whole, helpers, parts: own }: Vocabulary): Problem[] {
  const problems: Problem[] = [];
  const partials = [...own.names];
  const note = ({ loc: { start } }: Pick<Node, 'loc'>, message: string, remedy: string): Shape => {
    problems.push({ line: start.line, column: start.column + 1, message, remedy });
    return {};
  };

  function shapeOf(node: Node, scope: Scope): Shape {
    if (node.type === 'SubExpression') return call(node as unknown as Call, scope);
    if (node.type !== 'PathExpression') return {};
    const { data, depth, parts, original } = node as hbs.AST.PathExpression;
    const [first = ''] = parts;
    const named = data ? (first === 'root' ? whole.shape : {}) : depth === 0 ? scope.variables.get(first) : undefined;
    let shape = named ?? scope.contexts.at(-1 - depth) ?? {};
    for (const part of parts.slice(named ? 1 : 0)) {
      const fields = shape.properties;
      if (fields && !Object.hasOwn(fields, part)) {
        const remedy = suggest(part, Object.keys(fields), 'fields here');
        return note(node, `The template uses "${original}", but ${whole.name} has no "${part}" there.`, remedy);
      }
      shape = part === 'length' ? {} : fields ? withoutNull(fields[part] ?? {}) : entryOf(shape);
    }
    return shape;
  }

  /** The shape of a plain field, or of a block's argument. */
  function call(node: Call, scope: Scope): Shape {
    const name = node.path.original;
    const known = node.program || node.inverse ? BLOCKS : [...helpers, 'lookup'];
    if (node.params.length === 0 && !known.includes(name)) return shapeOf(node.path, scope);
    const [argument = {}] = node.params.map((param) => shapeOf(param, scope));
    if (!known.includes(name)) return note(node, `"${name}" is not a helper.`, suggest(name, known, 'helpers here'));
    const wanted = name === 'lookup' ? 2 : 1;
    if (node.params.length !== wanted)
      return note(node, `"${name}" takes ${wanted === 1 ? 'one value' : 'two values'}.`, 'Add or remove one.');
    return known === BLOCKS ? argument : {};
  }

  function block(node: hbs.AST.BlockStatement, scope: Scope): void {
    const name = node.path.original;
    const argument = call(node, scope);
    const inner = name === 'each' ? entryOf(argument) : name === 'with' ? argument : {};
    const names = node.program?.blockParams ?? [];
    const variables = new Map([...scope.variables, ...names.map((one, at): [string, Shape] => [one, at ? {} : inner])]);
    walk(
      node.program,
      name === 'if' || name === 'unless' ? scope : { contexts: [...scope.contexts, inner], variables },
    );
    walk(node.inverse, scope);
  }

  function walk(program: hbs.AST.Program | undefined, scope: Scope): void {
    for (const node of program?.body ?? []) {
      if (node.type === 'MustacheStatement') call(node as unknown as Call, scope);
      else if (node.type === 'BlockStatement') block(node as hbs.AST.BlockStatement, scope);
      else if (node.type === 'DecoratorBlock') {
        // An inline partial. It may be used in any context.
        const { params, program: body } = node as hbs.AST.BlockStatement;
        partials.push(String((params[0] as hbs.AST.StringLiteral | undefined)?.value));
        walk(body, { contexts: [{}], variables: new Map() });
      } else if (node.type === 'PartialStatement') {
        const { name } = node as hbs.AST.PartialStatement;
        if ('original' in name && !partials.includes(name.original))
          note(node, `"${name.original}" is not a part of ${own.of}.`, suggest(name.original, partials, 'parts'));
      }
    }
  }

  walk(template, { contexts: [whole.shape], variables: new Map() });
  return problems;
}
