import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf } from '../../base/shape.js';
import { CheckSchema } from './check.js';
import { Commit, Either, InputFileSchema, Name, Named, OrNull, Prompt, Text, TextList } from './values.js';

const { Optional } = Type;

/** What a study sets for all of its cells, and a cell may set for itself. */
export const cellDefaults = {
  repo: Optional(
    Either(Type.String({ format: 'repo' }), Closed({ run: Text('Builds the repository in an empty folder.') }), {
      description: 'A repository or bundle, relative to this file; a git URL; or { run }. It is only ever read.',
    }),
  ),
  setup: Optional(OrNull(Text("Runs once per cell. Its tree and home are every workspace's start."))),
  prepare: Optional(OrNull(Text('Runs after a diff is applied, before the checks.'))),
  protect: Optional(TextList('Globs left out of the source diff, besides tests and runner config. "!glob" exempts.')),
};

export const CellSchema = Closed({
  id: Name({ description: "The cell's name in reports and folders." }),
  base: Commit('The commit that the agent starts from.'),
  oracle: Optional(Either(Commit('The accepted solution: a commit, or { file } with a patch.'), InputFileSchema())),
  tests: Optional(TextList('Hidden tests: laid over the tree from the oracle, and passed as "$@".')),
  fixtures: Optional(TextList('Hidden files that are laid over the tree, but not passed.')),
  expect: Optional(TextList('Names of the tests that must pass, for a cell without an oracle.')),
  prompt: Prompt({ description: 'The task: text, or { file }. It is never treated as a template.' }),
  tags: Optional(MapOf(Type.String(), { description: 'Labels to group results by, such as difficulty.' })),
  ...cellDefaults,
  checks: Optional(
    Named(OrNull(Type.Partial(CheckSchema)), {
      description: "Merged by name, key by key, over the study's checks. null removes one.",
    }),
  ),
});

export type AuthoredCell = Static<typeof CellSchema>;
