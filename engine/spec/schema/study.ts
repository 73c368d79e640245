import { type Static, Type } from '@sinclair/typebox';
import { Closed, MapOf, OneOf } from '../../base/shape.js';
import { ArmSchema } from './arm.js';
import { CellSchema, CheckSchema, cellDefaults, ServiceSchema, StepSchema } from './cell.js';
import { publish } from './json-schema.js';
import { MetricSchema, ScoringSchema, StatementSchema } from './scoring.js';
import {
  Count,
  Duration,
  Either,
  Env,
  InputFileSchema,
  Mounts,
  Name,
  Named,
  NetworkSchema,
  OrNull,
  Size,
  Text,
  TextList,
  Timeout,
  Tokens,
} from './values.js';

const { Optional } = Type;

const IsolationSchema = Closed(
  {
    history: Optional(
      OneOf(['ancestors', 'base-only'], { description: 'The history in a workspace. Default: ancestors.' }),
    ),
    sandbox: Optional(OneOf(['required', 'preferred', 'none'], { description: 'Default: required.' })),
    network: Optional(NetworkSchema("none, host, or a list of hosts. Default: the hosts that the arm's agent needs.")),
    setupNetwork: Optional(NetworkSchema('The network of install, setup, prepare and repo.run. Default: host.')),
    secrets: Optional(
      Type.Array(Type.String({ format: 'env-name' }), {
        description: 'Host variables passed to agents. Their values are redacted in evidence.',
      }),
    ),
    mounts: Optional(Mounts('Extra read-only paths.')),
    image: Optional(
      Type.String({ format: 'image', description: 'A container image. It is then the sandbox and the toolchain.' }),
    ),
    runtime: Optional(
      OneOf(['podman', 'docker'], { description: 'What runs the image. Default: the one that has it.' }),
    ),
  },
  { description: 'What an agent can see and reach.' },
);

const PinSchema = OrNull(
  Either(
    Type.String(),
    Closed({
      sha256: Optional(Type.String({ description: '"fairtrial pin" writes it.' })),
      expose: Optional(Type.Boolean({ description: 'Whether agents see it. Checks see every input.' })),
    }),
  ),
);

const DecideSchema = Closed(
  {
    baseline: Name({ description: 'The arm in use today. Every other arm that runs an agent is a challenger.' }),
    goal: OneOf(['better', 'no-worse'], { description: "What a challenger's pass rate must be shown to be." }),
    margin: Optional(
      Type.Unsafe<number>({
        type: ['string', 'number'],
        format: 'share',
        exclusiveMinimum: 0,
        exclusiveMaximum: 1,
        description: 'For no-worse: how far the pass rate may fall, such as 10%.',
      }),
    ),
    saves: Optional(OneOf(['cost', 'tokens', 'seconds'], { description: 'What must also be shown to be lower.' })),
    stop: Optional(
      OneOf(['early', 'never'], { description: 'Whether a challenger stops once it has a verdict. Default: early.' }),
    ),
    seed: Optional(Type.Integer({ minimum: 0, description: 'Fixes the order of the cells. Default: 0.' })),
  },
  { description: 'The decision that the study is to end with.' },
);

export const StudySchema = Closed(
  {
    version: Type.Literal(1, { description: 'The version of this format.' }),
    extends: Optional(Text('Another study to inherit from. Maps merge, lists replace, and null removes.')),
    name: Text("The study's name."),
    question: Optional(Text('What the study asks. The report leads with it.')),
    ...cellDefaults,
    isolation: Optional(IsolationSchema),
    env: Optional(Env('Variables for every command. The prefix TRIAL_ is reserved.')),
    inputs: Optional(MapOf(PinSchema, { description: 'The SHA-256 of each file or folder, by its path.' })),
    cells: Type.Array(CellSchema, { minItems: 1, description: 'The tasks.' }),
    arms: Named(ArmSchema, { minProperties: 1, description: 'The agents to compare, by name.' }),
    vary: Optional(TextList('The keys in which arms may differ. Any other difference is an error.')),
    repeats: Optional(Count('Trials for each cell and arm. Default: 1.')),
    decide: Optional(DecideSchema),
    limits: Optional(
      Closed(
        {
          time: Optional(Timeout('For one attempt. Default: 45m.')),
          attempts: Optional(Count('For one trial. Only faults are retried. Default: 2.')),
          backoff: Optional(Duration({ description: 'The wait before the first retry. It doubles. Default: 5s.' })),
          memory: Optional(Size('For an attempt, and for a check. Such as 4GiB. Default: no limit.')),
          processes: Optional(
            Count('Processes and threads at once, for an attempt and for a check. Default: no limit.'),
          ),
          disk: Optional(Size('How far the files of an attempt, or of a check, may grow. Default: no limit.')),
        },
        { description: 'Limits of each trial.' },
      ),
    ),
    budget: Optional(
      Closed(
        {
          cost: Optional(Type.Number({ exclusiveMinimum: 0, description: 'US dollars.' })),
          tokens: Optional(Tokens({ description: 'Such as 20M or 500k.' })),
        },
        { description: 'For the whole run. Once it is spent, no new trial starts.' },
      ),
    ),
    checks: Optional(Named(CheckSchema, { description: 'Commands by name. "acceptance" decides pass or fail.' })),
    services: Optional(Named(ServiceSchema, { description: 'Background processes, fresh for each attempt.' })),
    gates: Optional(
      Type.Array(StepSchema, {
        description: 'Steps that admit or reject each cell. Default: red-at-base, green-with-oracle, blind-prompt.',
      }),
    ),
    phases: Optional(Type.Array(StepSchema, { minItems: 1, description: 'Steps of each trial. Default: agent.' })),
    graders: Optional(Type.Array(StepSchema, { description: 'Steps that run on each diff, after the checks.' })),
    metrics: Optional(Named(MetricSchema, { description: 'Numbers to measure in each trial, by name.' })),
    scoring: Optional(ScoringSchema),
    collect: Optional(
      Named(Type.String({ format: 'workspace-path' }), {
        description: 'Tables to publish, by name: NDJSON or CSV files in the work or under $TRIAL_OUT/.',
      }),
    ),
    amendments: Optional(Type.Array(StatementSchema, { description: 'Corrections that are known before the run.' })),
    report: Optional(
      Closed(
        { template: InputFileSchema({ description: "A Handlebars template of the page's body." }) },
        { description: "The study's own layout for report.html." },
      ),
    ),
  },
  { patternProperties: { '^x-': { description: 'Ignored. A place for YAML anchors.' } } },
);

/** A study as written, after `extends` and `--set`, with its durations, counts and paths resolved. */
export type AuthoredStudy = Static<typeof StudySchema>;

/** The study file's JSON Schema, for editors and other validators. */
export const studySchema = (): Record<string, unknown> => publish(StudySchema);
