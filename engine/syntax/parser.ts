import { createRequire } from 'node:module';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { packageFile } from '../base/package.js';

export type Language = 'javascript' | 'python' | 'go' | 'rust' | 'java';

/** TypeScript has grammars of its own, whose nodes are named as JavaScript's are. */
const GRAMMARS: [name: RegExp, grammar: string, language: Language][] = [
  [/\.(?:[cm]?js|jsx)$/, 'javascript', 'javascript'],
  [/\.[cm]?ts$/, 'typescript', 'javascript'],
  [/\.tsx$/, 'tsx', 'javascript'],
  [/\.pyi?$/, 'python', 'python'],
  [/\.go$/, 'go', 'go'],
  [/\.rs$/, 'rust', 'rust'],
  [/\.java$/, 'java', 'java'],
];

export const LANGUAGE_NAMES = 'JavaScript, TypeScript, Python, Go, Rust or Java';

/** A longer file is generated or minified. */
const LONGEST_FILE = 1024 * 1024;

/** A node of a syntax tree. It is a plain copy of tree-sitter's own, which would have to be freed by hand. */
export class Node {
  readonly children: Node[] = [];

  constructor(
    private readonly content: string,
    readonly parent: Node | null,
    readonly type: string,
    /** Its role in its parent, such as `name` or `body`. */
    readonly field: string | null,
    /** False for keywords and punctuation. */
    readonly named: boolean,
    readonly start: number,
    readonly end: number,
  ) {}

  get text(): string {
    return this.content.slice(this.start, this.end);
  }

  /** Its children, without keywords, punctuation and comments. */
  get parts(): Node[] {
    return this.children.filter(({ named, type }) => named && !type.endsWith('comment'));
  }

  child(field: string): Node | undefined {
    return this.children.find((child) => child.field === field);
  }

  /** The node itself or its nearest ancestor that passes the test. */
  closest(test: (node: Node) => boolean): Node | undefined {
    let node: Node | null = this;
    while (node && !test(node)) node = node.parent;
    return node ?? undefined;
  }

  /** The node and everything below it, in the order of the text. */
  all(): Node[] {
    const found: Node[] = [];
    for (let stack: Node[] = [this], node = stack.pop(); node; node = stack.pop()) {
      found.push(node);
      for (const child of node.children.toReversed()) stack.push(child);
    }
    return found;
  }
}

/** A parsed file. */
export interface Source {
  language: Language;
  text: string;
  /** Every node, in the order of the text. */
  nodes: Node[];
  /** Whether another version of the file has a syntax error although this one has none. */
  isBrokenBy(text: string): boolean;
}

let runtime: Promise<typeof TreeSitter> | undefined;
const parsers = new Map<string, Promise<TreeSitter.Parser>>();
const shipped = (name: string) => packageFile('dist', 'parser', name);

async function loadRuntime(): Promise<typeof TreeSitter> {
  const loaded: typeof TreeSitter = createRequire(import.meta.url)(shipped('tree-sitter.cjs'));
  await loaded.Parser.init();
  return loaded;
}

async function loadParser(grammar: string): Promise<TreeSitter.Parser> {
  runtime ??= loadRuntime();
  const { Language, Parser } = await runtime;
  return new Parser().setLanguage(await Language.load(shipped(`tree-sitter-${grammar}.wasm`)));
}

function withTree<T>(parser: TreeSitter.Parser, text: string, read: (tree: TreeSitter.Tree) => T): T {
  const tree = parser.parse(text) as TreeSitter.Tree;
  try {
    return read(tree);
  } finally {
    tree.delete();
  }
}

function copyNodes(tree: TreeSitter.Tree, text: string): Node[] {
  const cursor = tree.walk();
  const nodes: Node[] = [];
  let parent = null as Node | null;
  do {
    const { nodeType, currentFieldName, nodeIsNamed, startIndex, endIndex } = cursor;
    const node: Node = new Node(text, parent, nodeType, currentFieldName, nodeIsNamed, startIndex, endIndex);
    parent?.children.push(node);
    nodes.push(node);
    if (cursor.gotoFirstChild()) parent = node;
    else while (!cursor.gotoNextSibling() && cursor.gotoParent()) parent = parent?.parent ?? null;
  } while (parent);
  cursor.delete();
  return nodes;
}

/** Null for a file in another language, or one that is too long. A grammar is loaded when it is first needed. */
export async function parse(path: string, text: string): Promise<Source | null> {
  const [, grammar, language] = GRAMMARS.find(([name]) => name.test(path)) ?? [];
  if (!grammar || !language || text.length > LONGEST_FILE) return null;
  const loading = parsers.get(grammar) ?? loadParser(grammar);
  parsers.set(grammar, loading);
  const parser = await loading;
  const hasError = ({ rootNode }: TreeSitter.Tree) => rootNode.hasError;
  return withTree(parser, text, (tree) => {
    const isSound = !hasError(tree);
    const isBrokenBy = (other: string) => isSound && withTree(parser, other, hasError);
    return { language, text, nodes: copyNodes(tree, text), isBrokenBy };
  });
}
