/** HTML that is ready to write. Any other value is text. Handlebars knows it by `toHTML`. */
export class Markup {
  constructor(readonly source: string) {}

  toHTML(): string {
    return this.source;
  }

  toString(): string {
    return this.source;
  }
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', '\r': '␍' };
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are made visible
const SPECIAL = /[&<>"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** A control character is spelled out: in a diff, one that reverses the text could hide what the code does. */
const escapeText = (text: string): string =>
  text.replace(SPECIAL, (mark) => ENTITIES[mark] ?? `\\u{${mark.charCodeAt(0).toString(16)}}`);

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content === false || content === null || content === undefined ? '' : escapeText(String(content));
}

const layouts = new WeakMap<TemplateStringsArray, string[]>();

/** Escapes every value but markup. A line break in the template, with the spaces after it, is only layout. */
export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  let texts = layouts.get(strings);
  if (!texts) {
    texts = strings.map((text) => text.replace(/\n */g, ''));
    layouts.set(strings, texts);
  }
  // Joined, not added: a string made with + keeps all its pieces alive.
  const pieces: string[] = [];
  for (const text of texts) pieces.push(text, sourceOf(values[pieces.length / 2]));
  return new Markup(pieces.join(''));
}

export const spaced = (parts: Content[], separator: Content = ' '): Content[] =>
  parts.flatMap((part, index) => (index === 0 ? [part] : [separator, part]));

/** A share of a width. Charts are laid out in these, so their text keeps its size on a phone. */
export const across = (share: number): string => `${Number((Math.min(1, Math.max(0, share)) * 100).toFixed(2))}%`;
