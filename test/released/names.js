import { buildProgram } from '../../engine/cli/program.js';
import * as api from '../../engine/index.js';
import { builtInSteps } from '../../steps/index.js';

/** Every key and choice of a JSON Schema, as dotted paths. */
function keysOf(schema, path, root = schema) {
  if (typeof schema !== 'object' || schema === null) return [];
  if (schema.$ref)
    return keysOf(
      schema.$ref
        .split('/')
        .slice(1)
        .reduce((inner, key) => inner[key], root),
      path,
      root,
    );
  const inner = [
    ...Object.entries(schema.properties ?? {}).flatMap(([key, value]) => [
      `${path}.${key}`,
      ...keysOf(value, `${path}.${key}`, root),
    ]),
    ...[schema.items, schema.additionalProperties, ...(schema.anyOf ?? [])].flatMap((value) =>
      keysOf(value, path, root),
    ),
  ];
  return [...inner, ...(schema.enum ?? []).map((choice) => `${path}=${choice}`)];
}

const flagsOf = (parent, path) =>
  parent.commands.flatMap((command) => {
    const name = `${path} ${command.name()}`;
    return [name, ...command.options.map(({ long }) => `${name} ${long}`), ...flagsOf(command, name)];
  });

/** What a program, a study or a step can be written against. */
export async function publicNames() {
  const names = [
    ...Object.keys(api).map((name) => `export ${name}`),
    ...flagsOf(buildProgram(), 'fairtrial'),
    ...keysOf(await api.jsonSchema('study'), 'study'),
    ...keysOf(await api.jsonSchema('results'), 'results'),
    ...Object.values(builtInSteps).flatMap(({ name, options }) => [`step ${name}`, ...keysOf(options, `step ${name}`)]),
  ];
  return [...new Set(names)].sort();
}
