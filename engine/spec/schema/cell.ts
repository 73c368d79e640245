import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, OneOf } from '../../base/shape.js';
import { REPORT_FORMATS } from '../../checks/formats/index.js';
import {
  Commit,
  Either,
  Env,
  InputFileSchema,
  Mounts,
  Name,
  Named,
  NetworkSchema,
  OrNull,
  Prompt,
  Text,
  TextList,
  Timeout,
} from './values.js';

const { Optional } = Type;

export const ServiceSchema = Closed({
  run: Text('Starts the service, and keeps running.'),
  env: Optional(Env('Variables of the service.')),
  ready: Optional(
    Closed(
      {
        http: Optional(Type.String({ format: 'url', description: 'Ready once this address answers.' })),
        run: Optional(Text('Ready once this command exits 0.')),
        timeout: Optional(Timeout('How long to wait for it. Default: 60s.')),
      },
      { description: 'How to tell that the service is up: "http" or "run".' },
    ),
  ),
  harvest: Optional(Text('Runs before teardown, while the service is still up.')),
});

export const CheckSchema = Closed({
  run: Text('The command. The hidden tests are its "$@".'),
  format: Optional(
    OneOf(REPORT_FORMATS, {
      description: 'The format of its test report. Default: exit-code.',
    }),
  ),
  timeout: Optional(Timeout('Default: 10m.')),
  tree: Optional(
    OneOf(['source', 'full'], { description: 'The diff to apply. Default: source for acceptance, else full.' }),
  ),
  git: Optional(Type.Boolean({ description: 'Whether the tree has .git. Default: true.' })),
  setup: Optional(Text("Installs this check's own runner, once, into $TRIAL_TOOLS. No agent sees that folder.")),
  env: Optional(Env('Variables of this check.')),
  mounts: Optional(Mounts('Read-only paths that this check sees and agents do not.')),
  network: Optional(NetworkSchema('none (default), host, or a list of hosts.')),
  services: Optional(
    Either(Named(ServiceSchema), Type.Array(Name()), {
      description: "Services to start for this check: definitions, or names of the study's services.",
    }),
  ),
});

export type AuthoredService = Static<typeof ServiceSchema>;
export type AuthoredCheck = Static<typeof CheckSchema>;

export const StepSchema = Closed({
  name: Optional(Name({ description: 'Its name in receipts and reports. Default: what it uses.' })),
  uses: Optional(Text('A built-in step, or ./path of a pinned module.')),
  run: Optional(Text('A shell command, in place of "uses".')),
  with: Optional(Type.Unsafe<Record<string, unknown>>({ type: 'object', description: "The step's options." })),
});

export type AuthoredStep = Static<typeof StepSchema>;

/** What a study sets for all of its cells, and a cell may set for itself. */
export const cellDefaults = {
  repo: Optional(
    Either(Type.String({ format: 'repo' }), Closed({ run: Text('Builds the repository in an empty folder.') }), {
      description: 'A repository or bundle, relative to this file; a git URL; or { run }. It is only ever read.',
    }),
  ),
  install: Optional(
    OrNull(
      Closed(
        {
          run: Text('Installs the dependencies, in a folder that holds only the key files.'),
          key: TextList('Globs for the files of base that it needs, such as the manifest and the lock file.'),
        },
        { description: 'Runs once for each distinct content of its key files. Cells and runs share what it leaves.' },
      ),
    ),
  ),
  setup: Optional(OrNull(Text("Runs on each cell's base, after the install. Workspaces start from what it leaves."))),
  prepare: Optional(OrNull(Text('Runs after a diff is applied, before the checks.'))),
  protect: Optional(TextList('Globs left out of the source diff, besides tests and runner config. "!glob" exempts.')),
};

export const CellSchema = Closed({
  id: Name({ description: "The cell's name in reports and folders." }),
  base: Commit('The commit that the agent starts from.'),
  oracle: Optional(Either(Commit('The accepted solution: a commit, or { file } with a patch.'), InputFileSchema())),
  tests: Optional(
    TextList('Hidden test files, copied from the oracle and passed as "$@". Default: those that it changes.'),
  ),
  fixtures: Optional(TextList('Hidden files that are copied too, but not passed.')),
  expect: Optional(TextList('Names of the tests that must pass, for a cell without an oracle.')),
  mustRun: Optional(TextList('The entries of "expect" that may not be skipped. Default: all of them.')),
  prompt: Prompt({ description: 'The task: text, or { file }. It is never treated as a template.' }),
  tags: Optional(MapOf(Type.String(), { description: 'Labels to group results by, such as difficulty.' })),
  ...cellDefaults,
  phases: Optional(
    Type.Array(StepSchema, { minItems: 1, description: "Steps of this cell's trials, in place of the study's." }),
  ),
  checks: Optional(
    Named(OrNull(Type.Partial(CheckSchema)), {
      description: "Merged by name, key by key, over the study's checks. null removes one.",
    }),
  ),
});

export type AuthoredCell = Static<typeof CellSchema>;
