import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildProgram } from '../../engine/cli/program.js';

const manual = readFileSync(new URL('../../docs/commands.md', import.meta.url), 'utf8');
const sections = manual.split(/^(?=##+ )/m);

/** Every command that acts, by its whole name, such as `run` or `import swebench`. */
const leaves = (parent, words = []) =>
  parent.commands.flatMap((command) => {
    const name = [...words, command.name()];
    return command.commands.length > 0 ? leaves(command, name) : [[name.join(' '), command]];
  });
const commands = leaves(buildProgram());
const isAbout = (name) => (section) => new RegExp(`^### \`${name}[ \`]`).test(section);

describe.each(commands)('%s', (name, command) => {
  test('has a section in docs/commands.md that names each of its flags', () => {
    const section = sections.find(isAbout(name));
    expect(section).toBeDefined();
    const flags = command.options.filter(({ long, hidden }) => long !== '--json' && !hidden).map(({ long }) => long);
    expect(flags.filter((flag) => !new RegExp(`${flag}(?![\\w-])`).test(section))).toEqual([]);
  });

  test('shows an example and --json in its help', () => {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toContain(`Examples:\n  fairtrial ${name}`);
    expect(help).toContain('--json');
  });
});

test('docs/commands.md describes no command that does not exist', () => {
  const described = sections.filter((section) => section.startsWith('### `'));
  expect(described.filter((section) => !commands.some(([name]) => isAbout(name)(section)))).toEqual([]);
});
