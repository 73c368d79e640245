import { type Static, Type } from '@sinclair/typebox';
import { CLOUDS, type Cloud } from '../../adapters/clouds.js';
import { Closed, MapOf, OneOf } from '../../base/shape.js';
import { AGENT_NAMES } from '../agents.js';
import { accountKeys } from './account.js';
import { Commit, Env, InputFileSchema, InputPath, Name, OrNull, Text, Tokens } from './values.js';

const { Optional } = Type;

const Dollars = (description: string) => Type.Number({ minimum: 0, description });

const seatKeys = {
  agent: OneOf(AGENT_NAMES, { description: 'What runs: a real CLI, your own command, recorded work, or a control.' }),
  run: Optional(Text('The command of a "command" or "acp" agent.')),
  model: Optional(Text('The model. For a "command" agent it only sets TRIAL_MODEL.')),
  effort: Optional(Text("Reasoning effort, in the CLI's own words.")),
  contextWindow: Optional(Tokens({ description: 'The context window, in tokens.' })),
  baseUrl: Optional(Type.String({ format: 'url', description: "A gateway or local server, in the provider's place." })),
  cloud: Optional(
    Closed(
      {
        provider: OneOf(Object.keys(CLOUDS) as Cloud['provider'][], { description: 'Which cloud.' }),
        region: Optional(Name({ description: 'For bedrock and vertex, such as us-east-1.' })),
        project: Optional(Text('For vertex: the id of the Google Cloud project.')),
        resource: Optional(Name({ description: "For azure: the resource's name." })),
      },
      { description: "A cloud that serves the model, in the provider's place." },
    ),
  ),
  auth: Optional(
    Closed(
      {
        env: Optional(Type.String({ format: 'env-name', description: 'The host variable that holds the key.' })),
        file: Optional(Type.String({ format: 'credential', description: "The CLI's sign-in file." })),
        renew: Optional(Type.Boolean({ description: 'For gemini: renew a copy of the file when its token runs out.' })),
      },
      { description: 'How to sign in: "env" or "file". It is never pinned or stored.' },
    ),
  ),
  args: Optional(Type.Array(Type.String(), { description: 'Extra arguments for the CLI.' })),
  price: Optional(
    Closed(
      {
        input: Dollars('For uncached input.'),
        output: Dollars('For output.'),
        cacheRead: Optional(Dollars('For input read from the cache.')),
        cacheWrite: Optional(Dollars('For input written to the cache.')),
      },
      { description: 'US dollars for a million tokens.' },
    ),
  ),
  emptyTurn: Optional(
    OneOf(['ok', 'fault'], {
      description: 'For a "command" agent: what a turn with no output and no tool event is. Default: ok.',
    }),
  ),
  env: Optional(Env("Variables of this agent, over the study's.")),
};

/** A reviewer or a judge, in a step's options. Its `format` gets it the same key rules as an arm. */
export const SeatSchema = Closed(seatKeys, { format: 'seat' });

export const SeatFor = (description: string) => Closed(seatKeys, { format: 'seat', description });

const recordingKeys = {
  commit: Optional(Commit('The commit that holds the recorded work.')),
  patch: Optional(InputFileSchema({ description: 'The recorded work, as a patch on the base.' })),
  transcript: Optional(
    Closed(
      {
        ...InputFileSchema().properties,
        workspace: Optional(Text('The absolute path at which that run had the repository. Default: as the log says.')),
      },
      { description: "The recorded run's events, or the log of a supported CLI. It is read for usage and reaches." },
    ),
  ),
  ...accountKeys,
};

export const ArmSchema = Closed({
  ...seatKeys,
  label: Optional(Text('Shown in reports. It changes no behaviour.')),
  files: Optional(
    MapOf(OrNull(InputFileSchema()), {
      propertyNames: Type.String({ format: 'workspace-path' }),
      description:
        'Maps a path in the workspace to a { file }, or to null to remove it. These are not part of the diff.',
    }),
  ),
  skills: Optional(
    Type.Array(Closed({ file: InputPath({ description: 'A folder in "inputs" that holds a SKILL.md.' }) }), {
      description: 'Skills for the agent. They are put in its private home, and are not part of the diff.',
    }),
  ),
  mcp: Optional(
    MapOf(
      Closed({
        run: Optional(Text('The command of a server that speaks on stdin and stdout. It runs in the sandbox.')),
        url: Optional(Type.String({ format: 'url', description: 'The address of a server that speaks HTTP.' })),
      }),
      { propertyNames: Name(), description: 'MCP servers for the agent, by name.' },
    ),
  ),
  ...recordingKeys,
  cells: Optional(MapOf(Closed(recordingKeys), { description: 'Recorded work by cell id.' })),
});

export type AuthoredArm = Static<typeof ArmSchema>;
