/** Rough, line-based readings of JavaScript, TypeScript, Python, Rust, Go and Java. A diff's lines cannot be parsed. */

const DOCS = /(?:\.(?:md|markdown|rst|txt|adoc)|(?:^|\/)(?:README|CHANGELOG|CHANGES|HISTORY|LICENSE|NEWS|AUTHORS))$/i;
const DATA = /\.(?:json|lock|toml|ya?ml|cfg|ini|xml|csv|sum|mod|snap|svg|map|pyi|d\.[cm]?ts)$|(?:^|\/)\.[^/]*$/i;
const HASH_COMMENTS = /\.(?:pyi?|rb|sh|bash|pl|r|toml|ya?ml|cfg|ini)$|(?:^|\/)(?:Makefile|Dockerfile)$/i;
const STRING = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/g;

/** The patterns below backtrack, and a minified line would stall them. */
const LONGEST_DECLARATION = 500;

const IMPORT = [
  /^(?:import[\s({]|from\s+\S+\s+import\b|(?:pub(?:\(\w+\))?\s+)?(?:use|mod)\s|extern crate\s|package\s|#include\b)/,
  /^(?:(?:const|let|var)\s[^=]+=\s*|\}\s*=\s*)?require\([^()]*\)[\w.]*;?$|^\}\s*from\s/,
  /^export\s+(?:type\s+)?[{*]|^export\s+default\s+[\w.]+;?$|^__all__\b/,
  /^(?:module\.)?exports[\w.]*\s*=\s*(?:[\w.]+|require\([^()]*\)|\{[\w\s,:]*\}?);?$/,
];
const MODIFIERS =
  /^(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|static|final|abstract|async|unsafe|readonly|override|synchronized)\s+)+/;
const DECLARATION =
  /^(?:function\b|(?:const )?fn\s|func\s|def\s|(?:class|interface|struct|enum|trait|record|type)\s+\w|impl\b)/;
const SIGNATURE = [
  // A function that is assigned, a method, and a Java method.
  /^(?:(?:const|let|var)\s+)?[\w$.]+\s*(?::[^=]+)?[=:]\s*(?:async\s*)?(?:function\b[^{]*|(?:\(.*\)|\w+)\s*(?::[^=]+)?=>\s*)\{?$/,
  /^(?!(?:if|for|while|switch|catch|with|return|match|else|try|do|new|await|throw|go|defer)\b)(?:[\w<>[\],.?]+\s+)*[\w$#]+(?:<.*>)?\([^()]*\)\s*(?::[^=]+|throws [\w, .]+)?\s*\{$/,
  // A method of an interface, a typed field or parameter, the end of a wrapped signature, an annotation.
  /^(?!(?:return|new|await|throw|yield|assert|raise|go|defer|else)\b)[\w<>[\],.?]+\s+\w+\([\w\s<>[\],.?]*\)(?:\s*throws [\w, .]+)?;$/,
  /^\w+\??(?:\([^()]*\))?:\s*[\w\s<>[\]|&',.]+[;,]?$/,
  // A wrapped parameter with a plain default, a rest parameter, and one that is a function.
  /^(?:\.{3}|\*{1,2})?\w+\??(?::[\w\s<>[\]|&',."]+)?(?:=\s*(?:\{\}|\[\]|-?[\w.]+|'[^']*'|"[^"]*"))?,$/,
  /^\w+\??:\s*\((?:\w+\??:[^()]*)?\)\s*=>\s*(?:void|string|number|boolean|unknown|any|[A-Z])[\w\s<>[\]|,]*[;,]?$/,
  /^\)\s*(?:->|:)|^@[\w.]+|^#!?\[/,
];

/** Whether a line holds more than whitespace or a comment. */
export function isSubstantive(line: string, path: string): boolean {
  return DOCS.test(path) ? line.trim() !== '' : withoutComment(line, path) !== '';
}

/** Whether a file can hold an implementation. Documents, manifests and type declarations cannot. */
export const isSourceFile = (path: string): boolean => !DOCS.test(path) && !DATA.test(path);

const blankStrings = (code: string) => code.replace(STRING, (literal) => `"${' '.repeat(literal.length - 2)}"`);

function withoutComment(line: string, path: string): string {
  const hashed = HASH_COMMENTS.test(path);
  const code = hashed ? line.trim() : line.replace(/^\s*\/\*.*?\*\//, '').trim();
  if (!hashed && /^(?:\/\*|\*(?:\s|\/|$)|<!--)/.test(code)) return '';
  const start = blankStrings(code).search(hashed ? /(?:^|\s)#/ : /(?:^|[\s;])\/\/|\s\/\*(?:(?!\*\/).)*(?:\*\/)?$/);
  return start < 0 ? code : code.slice(0, code[start] === ';' ? start + 1 : start).trim();
}

/** The code of consecutive lines, without comments, block comments and docstrings. */
export function codeLines(lines: string[], path: string): string[] {
  const python = /\.pyi?$/.test(path);
  let closer: string | null = null;
  return lines.flatMap((line, index) => {
    if (closer) {
      if (line.includes(closer)) closer = null;
      return [];
    }
    const opener = (python ? /^\s*[rb]?("""|''')/ : /^\s*(\/\*)/).exec(line);
    if (opener) {
      const end = python ? (opener[1] ?? '') : '*/';
      // A diff may hold only one end of a block, which must not swallow the code after it.
      const closesLater = lines.slice(index + 1).some((later) => later.includes(end));
      if (!line.includes(end, opener[0].length) && closesLater) closer = end;
      if (python) return [];
    }
    return withoutComment(line, path) || [];
  });
}

/** The part of a line of code that implements something. Empty for what a task may fairly state. */
export function implementationIn(code: string): string {
  if (code.length > LONGEST_DECLARATION) return code;
  if (IMPORT.some((pattern) => pattern.test(code))) return '';
  const bare = code.replace(MODIFIERS, '');
  const body = DECLARATION.test(bare) ? bodyOnSameLine(bare) : code;
  if (body === code && SIGNATURE.some((pattern) => pattern.test(bare))) return '';
  return isMessage(body) || isTrivial(body) ? '' : body;
}

function bodyOnSameLine(declaration: string): string {
  if (!/^(?:function|const fn|fn|func|def)\b/.test(declaration)) return '';
  const body = declaration.startsWith('def') ? /\)\s*(?:->[^:]+)?:\s*(\S.*)$/ : /\)[^(){}]*\{(.+)\}\s*;?$/;
  return body.exec(declaration)?.[1]?.trim() ?? '';
}

/** Tests compare messages exactly, so a prompt has to give them. */
function isMessage(code: string): boolean {
  const rest = code.replace(STRING, '§');
  if (!rest.includes('§')) return false;
  const raising =
    /^(?:throw(?: new)?|raise|return(?: [\w§]+,)?)?\s*(?:Err\(|[\w.]*(?:Error|Exception|Warning)f?\(|errors\.New\(|super\(|(?:panic|bail)!?\()/;
  return /^[\s+,;()]*(?:[frb]?§[\s+,;()]*)+$/.test(rest) || (raising.test(rest) && !/[?{]|\bif\b/.test(rest));
}

const COMMON = new Set(
  'if else elif return const let var mut new true false null nil none undefined self this err ok break continue try catch finally pass default'.split(
    ' ',
  ),
);

/** Too short or too common to tell one solution from another, or a name or a bare call that any prompt may mention. */
function isTrivial(code: string): boolean {
  const words = (code.match(/[\p{L}\d_$]+/gu) ?? []).filter((word) => !COMMON.has(word.toLowerCase()));
  const mention = /^[\w$.]+(?:\([\w\s,]*\)?)?[,;]?$|^[\w$]+(?:,\s*[\w$]+)*,?$/.test(code);
  const operates = /[-+*/%<>=!&|^[(?]|^(?:if|elif|while|for|return)\b.* (?:in|is|not|and|or) /.test(code);
  return mention || !operates || words.length < 2 || code.replace(/[\s;{}]/g, '').length < 8;
}
