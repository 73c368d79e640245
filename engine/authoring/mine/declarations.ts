import { codeLines } from '../../checks/source-lines.js';

/* A rough reading of what a JavaScript, TypeScript, Python, Rust or Go file declares. */

export interface Declaration {
  name: string;
  /** Its head, without a body or a value. */
  signature: string;
}

const MODIFIERS = String.raw`(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|protected|static|abstract|async|unsafe|const|get|set)\s+)*`;
const CALLABLE = [
  new RegExp(String.raw`^${MODIFIERS}(?:function\*?|def|fn|func(?: \([^()]*\))?)\s*\*?\s([\w$]+)\s*[(<[]`),
  /^(?:export )?(?:(?:const|let|var) |[\w$.]+\.)([\w$]+)\s*=\s*(?:async\s*)?(?:function\b|\((?=[^()]*(?:$|\)[^=]*=>)))/,
  new RegExp(
    String.raw`^${MODIFIERS}(?!(?:if|for|while|switch|catch|with|return|function|match)\b)([\w$]+)\s*\([^()]*\)(?::[^=]+)?\s*\{$`,
  ),
];
const TYPE = new RegExp(String.raw`^${MODIFIERS}(?:class|interface|struct|enum|trait|type)\s+([\w$]+)[^{=;]*`);
const VALUE =
  /^(?:(?:export|pub) (?:const|let|static) |(?:module\.)?exports\.|(?=[A-Z_]{2,}\s*[:=]))([\w$]+)[^=]*(?==)/;
const LONGEST = 400;

/** Up to the end of the parameters, and the return type if one follows. */
function headOf(text: string, from: number): string | null {
  let depth = 0;
  for (let at = text.indexOf('(', from); at >= 0 && at < text.length; at++) {
    if (text[at] === '(') depth++;
    else if (text[at] === ')' && --depth === 0) {
      const returns = /^ ?->[^{:;\n]*(?:::[^{:;\n]+)*|^: ?[^{=\n]+(?=\{|=>)/.exec(text.slice(at + 1))?.[0] ?? '';
      return `${text.slice(0, at + 1)}${returns}`
        .replace(/\(\n/g, '(')
        .replace(/,?\n\)/g, ')')
        .replaceAll('\n', ' ');
    }
  }
  return null;
}

export function declarationsOf(text: string, path: string): Declaration[] {
  const lines = codeLines(text.split('\n'), path).map((line) => line.slice(0, LONGEST));
  return lines.flatMap((line, index) => {
    const callable = CALLABLE.map((pattern) => pattern.exec(line)).find(Boolean);
    const match = callable ?? TYPE.exec(line) ?? VALUE.exec(line);
    if (!match?.[1]) return [];
    const rest = lines.slice(index, index + 20).join('\n');
    const signature = callable ? headOf(rest, match[0].lastIndexOf(match[1])) : match[0].replace(/:(?: pass)?$/, '');
    return signature ? [{ name: match[1], signature: signature.trim() }] : [];
  });
}

/** A signature with only the names of its parameters. A type or a default can read as a line of the solution. */
export function outlineOf(signature: string): string {
  const open = signature.indexOf('(');
  let inner = signature.slice(open + 1).replace(/[=-]>/g, '');
  for (let before = ''; before !== inner; )
    [before, inner] = [inner, inner.replace(/[([{<][^()[\]{}<>]*[)\]}>]/g, '_')];
  const names = inner
    .replace(/\).*/, '')
    .split(',')
    .flatMap((parameter) => /^[^:=]+/.exec(parameter)?.[0].trim() || []);
  return open < 0 ? signature : `${signature.slice(0, open)}(${names.join(', ')})`;
}
