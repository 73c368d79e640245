// Fills the generated parts of docs/reference/. Each lies between a marker such as <!--study:cells--> and <!--end-->.
import { choiceOf } from '../engine/base/text.js';
import { buildProgram } from '../engine/cli/program.js';
import { resultsSchema } from '../engine/scoring/results/schema.js';
import { StudySchema } from '../engine/spec/schema/study.js';
import { builtInSteps } from '../steps/index.js';

export const PAGES = ['study', 'commands', 'results'].map((name) => `docs/reference/${name}.md`);

const PART = /^(<!--(\w+):?([\w.]*)-->\n).*?^<!--end-->$/gms;

const code = (text) => `\`${text}\``;
const anchorOf = (title) =>
  title
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');
const linkTo = (title) => `[${title}](#${anchorOf(title)})`;

/** Help and schemas are plain text. They quote a key or a command, and leave a flag or a variable bare. */
const markdown = (text) =>
  text.replace(/`[^`]*`|"([^"]+)"|\{ \w+ \}|\$\w+[\w/]*|(?<![\w-])--[a-z][\w-]*|[<*]/g, (all, quoted) => {
    if (all.startsWith('`')) return all;
    return all.length === 1 ? `\\${all}` : code(quoted ?? all);
  });

const sentence = (text) => markdown(text.replace(/^[a-z]/, (letter) => letter.toUpperCase()).replace(/\.?$/, '.'));

/** The schema, and those of its items, entries and alternatives. */
function* layersOf(schema) {
  if (typeof schema !== 'object') return;
  yield schema;
  for (const inner of [schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])]) yield* layersOf(inner);
}

/** The keys of the map that a schema describes. A `{ file }` is explained once, with the values. */
function fieldsOf(schema) {
  const { properties = {}, required = [] } = [...layersOf(schema)].find((layer) => layer.properties) ?? {};
  return Object.entries(properties)
    .filter(([, value]) => value.format !== 'input')
    .map(([key, value]) => ({
      key,
      value,
      isRequired: required.includes(key) && value.default === undefined,
      identity: `${key} ${value.description}`,
    }));
}

const schemaAt = (root, path) =>
  path.reduce((schema, key) => {
    const field = fieldsOf(schema).find((each) => each.key === key);
    if (!field) throw new Error(`The reference asks for ${path.join('.')}, which the schema does not have.`);
    return field.value;
  }, root);

function choicesOf(schema) {
  const choices = [...layersOf(schema)].flatMap((layer) => layer.enum ?? []);
  return choices.length > 0 ? `${choiceOf(choices.map(code))}.` : '';
}

/** One page's lists. A key that several maps share is described in one section, to which the others link. */
class Lists {
  #sectionOfPath = new Map();
  #sectionOfField = new Map();

  reserve(path, schema, section) {
    this.#sectionOfPath.set(path.join('.'), section);
    for (const { identity } of fieldsOf(schema))
      if (!this.#sectionOfField.has(identity)) this.#sectionOfField.set(identity, section);
  }

  /** Every key, with the keys under it. */
  keys(schema, path, section, indent = '') {
    const fields = fieldsOf(schema);
    const elsewhere = fields.filter(({ identity }) => (this.#sectionOfField.get(identity) ?? section) !== section);
    const lines = fields.flatMap((field) => {
      if (elsewhere.includes(field)) return [];
      const { key, value, isRequired, identity } = field;
      this.#sectionOfField.set(identity, section);
      const other = this.#sectionOfPath.get([...path, key].join('.')) ?? this.#commonSection(value);
      const words = [
        choicesOf(value),
        markdown(value.description ?? ''),
        ['number', 'boolean'].includes(typeof value.default) && `Default: ${value.default}.`,
        other && `See ${linkTo(other)}.`,
      ];
      const line = `${indent}- ${code(key)}${isRequired ? ' (required)' : ''}: ${words.filter(Boolean).join(' ')}`;
      return [line.trimEnd(), ...(other ? [] : this.keys(value, [...path, key], section, `${indent}  `))];
    });
    const sections = [...new Set(elsewhere.map(({ identity }) => this.#sectionOfField.get(identity)))];
    const shared = sections.map((title) => {
      const names = elsewhere.filter(({ identity }) => this.#sectionOfField.get(identity) === title);
      return `${indent}- ${names.map(({ key }) => code(key)).join(', ')}: As under ${linkTo(title)}.`;
    });
    return [...lines, ...shared];
  }

  /** One level of fields. Those with the same description, or with none, share a line. */
  fields(schema, path) {
    const described = fieldsOf(schema).map(({ key, value }) => {
      const other = this.#sectionOfPath.get([...path, key].join('.'));
      const words = [choicesOf(value), markdown(value.description ?? '')].filter(Boolean).join(' ');
      return { name: other ? `[${code(key)}](#${anchorOf(other)})` : code(key), words };
    });
    return [...new Set(['', ...described.map(({ words }) => words)])].flatMap((words) => {
      const names = described.filter((field) => field.words === words).map(({ name }) => name);
      return names.length > 0 ? `- ${names.join(', ')}${words && `: ${words}`}` : [];
    });
  }

  /** The section that has every key of this map already, if one does. */
  #commonSection(schema) {
    const sections = fieldsOf(schema).map(({ identity }) => this.#sectionOfField.get(identity));
    return sections.length > 2 && sections.every(Boolean) ? sections.at(-1) : undefined;
  }
}

/** Every command that acts, with its whole name, such as `run` or `import swebench`. */
export const commandsOf = (parent, words = []) =>
  parent.commands.flatMap((command) => {
    const name = [...words, command.name()];
    return command.commands.length > 0 ? commandsOf(command, name) : [[name.join(' '), command]];
  });

function commandSections() {
  const firstWith = new Map();
  return commandsOf(buildProgram()).flatMap(([name, command]) => {
    const shared = [];
    const flags = command.options.flatMap(({ flags, long, description, hidden, mandatory, argChoices }) => {
      if (long === '--json' || hidden) return [];
      const first = firstWith.get(flags + description);
      if (first) {
        shared.push(`[${code(long)}](#${anchorOf(first)})`);
        return [];
      }
      firstWith.set(flags + description, name);
      const choices = argChoices ? `: ${choiceOf(argChoices.map(code))}` : '';
      return `- ${code(flags)}${mandatory ? ' (required)' : ''}: ${sentence(description + choices)}`;
    });
    const usage = command.registeredArguments.map((argument) => {
      const { required, variadic, argChoices } = argument;
      const word = argChoices?.join('|') ?? `${argument.name().toUpperCase()}${variadic ? '…' : ''}`;
      return required ? word : `[${word}]`;
    });
    const opening = `${usage.length > 0 ? `${code([name, ...usage].join(' '))}: ` : ''}${sentence(command.description())}`;
    const list = shared.length > 0 ? [...flags, `- ${shared.join(', ')}`] : flags;
    return [`### ${code(name)}`, '', opening, '', ...(list.length > 0 ? [...list, ''] : [])];
  });
}

function stepSections(lists) {
  const steps = Object.values(builtInSteps).filter(
    ({ name, options }) => name !== 'run' && fieldsOf(options).length > 0,
  );
  return steps.flatMap(({ name, options }) => [
    `### ${code(name)}`,
    '',
    ...lists.keys(options, [`step ${name}`], code(name)),
    '',
  ]);
}

/** A page with its generated parts as the schemas and the commands have them now. */
export function fill(page) {
  const roots = { study: StudySchema, results: resultsSchema() };
  const lists = new Lists();
  const sectionAt = (offset) => [...page.slice(0, offset).matchAll(/^#+ (.*)/gm)].at(-1)[1];
  const pathOf = (text) => text.split('.').filter(Boolean);
  for (const { 2: kind, 3: path, index } of page.matchAll(PART))
    if (roots[kind]) lists.reserve(pathOf(path), schemaAt(roots[kind], pathOf(path)), sectionAt(index));

  return page.replace(PART, (_all, marker, kind, text, offset) => {
    const path = pathOf(text);
    const lines = {
      study: () => lists.keys(schemaAt(roots.study, path), path, sectionAt(offset)),
      results: () => lists.fields(schemaAt(roots.results, path), path),
      steps: () => stepSections(lists),
      commands: commandSections,
    }[kind]();
    return `${marker}${lines.join('\n').trimEnd()}\n<!--end-->`;
  });
}
