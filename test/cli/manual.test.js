import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { buildProgram } from '../../engine/cli/program.js';
import { commandsOf, fill, PAGES } from '../../scripts/reference.js';

const read = (page) => readFileSync(new URL(`../../${page}`, import.meta.url), 'utf8');

test.each(PAGES)('%s is current; "npm run schemas" writes it', (page) => {
  const text = read(page);
  const emptied = text.replace(/^(<!--.*-->\n)[\s\S]*?^<!--end-->/gm, '$1<!--end-->');
  expect(emptied.length).toBeLessThan(text.length / 2);
  expect(fill(emptied)).toBe(text);
});

test.each(commandsOf(buildProgram()))(
  '%s has its flags in the reference, and an example in its help',
  (name, command) => {
    const section = read('docs/reference/commands.md')
      .split(/^##+ /m)
      .find((text) => text.startsWith(`\`${name}\``));
    const flags = command.options.filter(({ long, hidden }) => long !== '--json' && !hidden).map(({ long }) => long);
    expect(flags.filter((flag) => !new RegExp(`${flag}(?![\\w-])`).test(section))).toEqual([]);

    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toContain(`Examples:\n  fairtrial ${name}`);
    expect(help).toContain('--json');
  },
);
