/* Reads code line by line where it cannot be parsed: in a language without a grammar, and in a diff without its files. */

const DOCS = /(?:\.(?:md|markdown|rst|txt|adoc)|(?:^|\/)(?:README|CHANGELOG|CHANGES|HISTORY|LICENSE|NEWS|AUTHORS))$/i;
const DATA = /\.(?:json|lock|toml|ya?ml|cfg|ini|xml|csv|sum|mod|snap|svg|map|pyi|d\.[cm]?ts)$|(?:^|\/)\.[^/]*$/i;
const HASH_COMMENTS = /\.(?:pyi?|rb|sh|bash|pl|r|toml|ya?ml|cfg|ini)$|(?:^|\/)(?:Makefile|Dockerfile)$/i;
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/g;

/** Whether a line holds more than whitespace or a comment. */
export function isSubstantive(line: string, path: string): boolean {
  return DOCS.test(path) ? line.trim() !== '' : withoutComment(line, path) !== '';
}

/** Whether a file can hold an implementation. Documents, manifests and type declarations cannot. */
export const isSourceFile = (path: string): boolean => !DOCS.test(path) && !DATA.test(path);

/** Examples, benchmarks, tests of types, and the settings of tools. */
const SIDE_FILE =
  /^(?:examples?|docs?|bench(?:es|marks?)?|\.\w+)\/|(?:^|\.)(?:test-d|bench)\.\w+$|^(?!(?:.*\/)?(?:src|lib|app)\/).*\.config\.[cm]?[jt]s$/;

/** Whether a file holds code that a task can be about. */
export const isCoreFile = (path: string): boolean => isSourceFile(path) && !SIDE_FILE.test(path);

const blankStrings = (code: string) => code.replace(STRING, (literal) => `"${' '.repeat(literal.length - 2)}"`);

function withoutComment(line: string, path: string): string {
  const hashed = HASH_COMMENTS.test(path);
  const code = hashed ? line.trim() : line.replace(/^\s*\/\*.*?\*\//, '').trim();
  if (!hashed && /^(?:\/\*|\*(?:\s|\/|$)|<!--)/.test(code)) return '';
  const start = blankStrings(code).search(hashed ? /(?:^|\s)#/ : /(?:^|[\s;])\/\/|\s\/\*(?:(?!\*\/).)*(?:\*\/)?$/);
  return start < 0 ? code : code.slice(0, code[start] === ';' ? start + 1 : start).trim();
}

/** The code of each of some consecutive lines, without comments, block comments and docstrings. */
export function codeLines(lines: string[], path: string): string[] {
  const python = /\.pyi?$/.test(path);
  let closer: string | null = null;
  return lines.map((line, index) => {
    if (closer) {
      if (line.includes(closer)) closer = null;
      return '';
    }
    const opener = (python ? /^\s*[rb]?("""|''')/ : /^\s*(\/\*)/).exec(line);
    if (opener) {
      const end = python ? (opener[1] ?? '') : '*/';
      // A diff may hold only one end of a block, which must not swallow the code after it.
      const closesLater = () => lines.slice(index + 1).some((later) => later.includes(end));
      if (!line.includes(end, opener[0].length) && closesLater()) closer = end;
      if (python) return '';
    }
    return withoutComment(line, path);
  });
}

/** The patterns below backtrack, and a minified line would stall them. */
const LONGEST_DECLARATION = 500;

const MODIFIERS =
  /^(?:(?:export|default|declare|pub|public|private|protected|static|final|abstract|async|unsafe|readonly|override)\s+)+/;
const FUNCTION = /^(?:function|fn|func|def)\b/;
/** What a task may state, in the forms that many languages share. */
const STATABLE = [
  // An import, an annotation, or the head of a type.
  /^(?:(?:import|from|use|package|#include)[\s({]|@[\w.]+|(?:class|interface|struct|enum|trait|record|type)\s+\w)/,
  // The head of a function in the manner of C, and its prototype.
  /^(?!(?:if|for|while|switch|catch|with|return|match|else|try|do|new|await|throw)\b)(?:[\w<>[\],.?]+\s+)*[\w$#]+(?:<.*>)?\([^()]*\)\s*(?::[^=]+)?\s*\{$/,
  /^(?!(?:return|new|await|throw|yield|assert|raise|else)\b)[\w<>[\],.?]+\s+\w+\([\w\s<>[\],.?]*\);$/,
  // A typed field, a parameter on a line of its own, and the end of a wrapped head.
  /^\w+\??(?:\([^()]*\))?:\s*[\w\s<>[\]|&',.]+[;,]?$|^\w+(?::[^=]+)?\s*=\s*(?:-?[\w.]+|§),$|^\)\s*(?:->|:)/,
  // A string alone, and an error with its message.
  /^[\s+,;()]*(?:§[\s+,;()]*)+$|^(?:throw(?: new)?|raise|return)?\s*[\w.]*(?:Error|Exception)\((?!.*(?:[?{]|\bif\b)).*§/,
];

function implementationIn(code: string): string {
  if (code.length > LONGEST_DECLARATION) return code;
  const bare = code.replace(MODIFIERS, '');
  if (FUNCTION.test(bare)) return implementationIn(/\)[^(){}]*\{(.+)\}\s*;?$/.exec(bare)?.[1]?.trim() ?? '');
  const shape = bare.replace(STRING, '§');
  return STATABLE.some((pattern) => pattern.test(shape)) || isTrivial(code) ? '' : code;
}

/** Each line of a file that has no grammar, and the part of it that implements something. */
export function unparsedLines(text: string, path: string): { code: string; implementation: string }[] {
  return codeLines(text.split('\n'), path).map((code) => ({ code, implementation: implementationIn(code) }));
}

const COMMON = new Set(
  'if else elif return const let var mut new true false null nil none undefined self this err ok break continue try catch finally pass default'.split(
    ' ',
  ),
);

/** Too short or too common to tell one solution from another, or a name or a bare call that any prompt may mention. */
export function isTrivial(code: string): boolean {
  if (code.length > LONGEST_DECLARATION) return false;
  const words = (code.match(/[\p{L}\d_$]+/gu) ?? []).filter((word) => !COMMON.has(word.toLowerCase()));
  const mention = /^[\w$.]+(?:\([\w\s,]*\)?)?[,;]?$|^[\w$]+(?:,\s*[\w$]+)*,?$/.test(code);
  const operates = /[-+*/%<>=!&|^[(?]|^(?:if|elif|while|for|return)\b.* (?:in|is|not|and|or) /.test(code);
  return mention || !operates || words.length < 2 || code.replace(/[\s;{}]/g, '').length < 8;
}
