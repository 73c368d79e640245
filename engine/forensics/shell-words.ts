/** Drops the bodies of here-documents: they are text that the agent writes, not commands. */
const withoutHereDocuments = (script: string): string =>
  script.replace(/<<-?\s*(['"]?)(\w+)\1([^\n]*)\n(?:[\s\S]*?\n)?\s*\2(?=\n|$)/g, '$3');

const TOKEN = /#[^\n]*|((?:'[^']*'|"(?:\\.|[^"\\])*"|\\[\s\S]|[^\s'"\\;&|()<>`])+)|([;&|()`\n])/g;

const unquote = (word: string): string =>
  word.replace(/'([^']*)'|"((?:\\.|[^"\\])*)"|\\([\s\S])/g, (_all, single, double, escaped) => {
    return single ?? double?.replace(/\\(["\\$`])/g, '$1') ?? (escaped === '\n' ? '' : escaped);
  });

const PREFIXES = /^(?:\w+=.*|sudo|env|command|exec|time|nohup|xargs|then|do|else|if|while|!|\{|-i)$/s;
const SHELLS = /(?:^|\/)(?:ba|da|z)?sh$/;

/** The simple commands of a script, each as its words. It reads as a shell would, but expands nothing. */
export function simpleCommands(script: string): string[][] {
  const commands: string[][] = [[]];
  for (const [, word, separator] of withoutHereDocuments(script).matchAll(TOKEN)) {
    if (separator) commands.push([]);
    else if (word) commands.at(-1)?.push(unquote(word));
  }
  return commands.flatMap((words) => {
    const start = words.findIndex((word) => !PREFIXES.test(word));
    const [program = '', flag = '', inner] = words.slice(Math.max(0, start));
    if (SHELLS.test(program) && /^-\w*c$/.test(flag) && inner) return simpleCommands(inner);
    const substituted = words.flatMap((word) =>
      [...word.matchAll(/\$\(([^()]+)\)/g)].flatMap(([, body = '']) => simpleCommands(body)),
    );
    // `GIT_DIR=/elsewhere git log` keeps its assignment, behind the command.
    const own = start < 0 ? [] : [[...words.slice(start), ...words.slice(0, start)]];
    return [...substituted, ...own];
  });
}
