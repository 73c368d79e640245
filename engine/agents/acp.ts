import { basename, dirname } from 'node:path';
import { PassThrough } from 'node:stream';
import type * as Protocol from '@agentclientprotocol/sdk';
import { AcpReader, addressesOf } from '../adapters/acp.js';
import type { McpServer, ReaderContext } from '../adapters/adapter.js';
import { type Ending, providerError } from '../adapters/endings.js';
import { asText, record, records, text } from '../adapters/fields.js';
import { adapterOf } from '../adapters/registry.js';
import { messageOf, type Problem } from '../base/refusal.js';
import { listOf } from '../base/text.js';
import { sleep } from '../base/time.js';
import { entryFor } from '../sandbox/allowlist.js';
import { fromHost } from '../sandbox/environment.js';
import { findProgram } from '../sandbox/programs.js';
import { foldersOfProgram } from '../sandbox/toolchain.js';
import type { Seat } from '../spec/types.js';
import { serverHosts, unreachable, unreachableServers } from './cli.js';
import { type Driver, prevented, type TurnRequest } from './driver.js';
import { DeliveryWatch, installServers, installSkills, layTexts, variablesOf } from './treatment.js';
import { runTurn } from './turn.js';

/** Seconds for an agent to save its session and exit, once its input has ended. */
const TIME_TO_EXIT = 3;
/** Seconds without a message after which a session's history has been replayed. Some agents answer before that. */
const END_OF_REPLAY = 0.3;
/** The protocol's code for "sign in first". */
const AUTH_REQUIRED = -32000;

/** The agent cannot run as the study says. */
class Unfit extends Error {}

/** The program that `run` starts, if it is a plain name or path. */
const programOf = ({ run = '' }: Seat): string | undefined =>
  /^\s*(?:(?:\w+=\S*|exec|env)\s+)*([\w./@+-]+)(\s|$)/.exec(run)?.[1];

function locate(seat: Seat): string | null {
  const program = programOf(seat) ?? '';
  if (program.startsWith('/')) return findProgram(basename(program), dirname(program));
  return program.includes('/') ? null : findProgram(program);
}

const hostsOf = (seat: Seat): string[] => addressesOf(seat).map(entryFor);

const keyOf = ({ auth }: Seat): Record<string, string> => fromHost(auth?.env ? [auth.env] : []);

function problemsOf(seat: Seat, sandboxed: boolean, isInImage: boolean): Problem[] {
  const problems: Problem[] = [];
  const program = programOf(seat);
  if (program && !program.includes('/') && !SHELL_WORDS.test(program) && !isInImage && !locate(seat)) {
    problems.push({ message: `${program} is not on PATH.`, remedy: 'Install it, or correct "run".' });
  }
  if (!sandboxed) {
    const message = 'An acp agent is allowed every tool that it asks for, so it runs only in the sandbox.';
    problems.push({ message, remedy: 'Set "isolation.sandbox: required", on Linux or with "isolation.image".' });
  }
  return problems;
}

const SHELL_WORDS = /^(cd|export|set|source|\.|if|for)$/;

const keyProblems = ({ auth }: Seat): Problem[] =>
  auth?.env && !process.env[auth.env]
    ? [{ message: `The variable ${auth.env} is not set.`, remedy: `Export ${auth.env} before the run.` }]
    : [];

type AcpRequest = TurnRequest & { servers: McpServer[] };

/** The servers to name in the protocol. Copilot passes over one with a command there, and takes it from its own file. */
function offerServers({ seat, session }: TurnRequest): McpServer[] {
  const servers = installServers(seat, session);
  const started = servers.filter((server) => 'command' in server);
  if (started.length === 0 || !/\bcopilot\b/.test(seat.run ?? '')) return servers;
  const env = Object.fromEntries(variablesOf(session).map((name) => [name, `\${${name}:-}`]));
  const entries = started.map(({ name, ...server }) => [name, { type: 'local', tools: ['*'], ...server, env }]);
  const config = JSON.stringify({ mcpServers: Object.fromEntries(entries) });
  layTexts(session.host.home, { '.copilot/mcp-config.json': config });
  return servers.filter((server) => 'url' in server);
}

/** Opens the conversation's session, or a new one. Returns the agent's answer, which lists the session's options. */
async function openSession(
  agent: Protocol.ClientContext,
  version: number,
  request: AcpRequest,
  quiet: () => Promise<void>,
): Promise<{ sessionId: string }> {
  const { session, conversation, servers } = request;
  const { agentCapabilities: can } = await agent.request('initialize', {
    protocolVersion: version,
    clientCapabilities: {},
  });
  const env = Object.entries(session.env).map(([name, value]) => ({ name, value }));
  const mcpServers = servers.map(
    (server): Protocol.McpServer => ('url' in server ? { ...server, type: 'http', headers: [] } : { ...server, env }),
  );
  if (mcpServers.some((server) => 'url' in server) && !can?.mcpCapabilities?.http) {
    throw new Unfit('The agent takes no MCP server by its "url".');
  }
  const place = { cwd: session.seen.workspace, mcpServers };
  const sessionId = text(record(conversation).session);
  if (sessionId === undefined) return agent.request('session/new', place);
  const method = can?.sessionCapabilities?.resume ? 'session/resume' : can?.loadSession ? 'session/load' : null;
  if (!method) throw new Unfit('The agent can neither resume nor load a session, so it cannot take a second turn.');
  const opened = await agent.request(method, { ...place, sessionId });
  if (method === 'session/load') await quiet();
  return { ...record(opened), sessionId };
}

/** Applies the pinned model and effort, or refuses. Returns the model that the session has. */
async function applyPins(agent: Protocol.ClientContext, opened: { sessionId: string }, { model, effort }: Seat) {
  const { sessionId } = opened;
  let options = records(record(opened).configOptions);
  for (const [category, what, value] of [
    ['model', 'model', model],
    ['thought_level', 'effort', effort],
  ] as const) {
    const option = options.find((each) => each.category === category);
    if (value === undefined || option?.currentValue === value) continue;
    // Older agents have a request of their own for the model.
    if (!option && what === 'model' && record(opened).models) {
      await agent.request('session/set_model', { sessionId, modelId: value });
      continue;
    }
    const choices = records(option?.options).flatMap((choice) => (choice.options ? records(choice.options) : [choice]));
    const values = choices.flatMap((choice) => text(choice.value) ?? []);
    if (!values.includes(value)) {
      const instead = values.length > 0 ? `It has ${listOf(values, 20)}.` : `Set it in "run" or "env" instead.`;
      throw new Unfit(`The agent does not offer the ${what} ${JSON.stringify(value)}. ${instead}`);
    }
    const changed = await agent.request('session/set_config_option', {
      sessionId,
      configId: String(option?.id),
      value,
    });
    options = records(changed.configOptions);
  }
  const current = options.find(({ category }) => category === 'model')?.currentValue;
  return text(current) ?? model ?? text(record(record(opened).models).currentModelId);
}

function endingOf(error: unknown, prompted: boolean): Ending {
  const { code, data } = record(error);
  const detail = [messageOf(error), data === undefined ? '' : JSON.stringify(data)].join(' ').trim();
  if (code === AUTH_REQUIRED) return { status: 'fault', reason: 'auth', detail };
  if (error instanceof Unfit || !prompted) return { status: 'fault', reason: 'cannot-start', detail };
  return providerError(detail, typeof code === 'number' && code >= 400 && code < 600 ? code : null);
}

/** The client's side of one turn. It writes to `stdin`, and resolves when the agent has answered the prompt. */
async function converse(
  sdk: typeof Protocol,
  request: AcpRequest,
  reader: AcpReader,
  context: ReaderContext,
  stdin: PassThrough,
) {
  let heard = 0;
  const readable = new ReadableStream<Protocol.AnyMessage>({
    start(controller) {
      // The reader takes the notifications. The SDK would print a complaint about any that it does not know.
      reader.onMessage = (message) => {
        heard += 1;
        if (message.jsonrpc === '2.0' && message.id !== undefined) controller.enqueue(message as Protocol.AnyMessage);
      };
    },
  });
  const writable = new WritableStream<Protocol.AnyMessage>({
    write: (message) => void stdin.write(`${JSON.stringify(message)}\n`),
  });
  const quiet = async () => {
    for (let before = -1; before !== heard; await sleep(END_OF_REPLAY)) before = heard;
  };
  const client = sdk
    .client({ name: 'fairtrial' })
    .onRequest('session/request_permission', ({ params: { options } }) => {
      const allow =
        options.find(({ kind }) => kind === 'allow_once') ?? options.find(({ kind }) => kind === 'allow_always');
      return { outcome: allow ? { outcome: 'selected', optionId: allow.optionId } : { outcome: 'cancelled' } };
    });
  await client
    .connectWith({ readable, writable }, async (agent) => {
      const opened = await openSession(agent, sdk.PROTOCOL_VERSION, request, quiet);
      reader.session = opened.sessionId;
      context.progress.answeredBy(await applyPins(agent, opened, request.seat));
      reader.prompted = true;
      await agent.request('session/prompt', {
        sessionId: opened.sessionId,
        prompt: [{ type: 'text', text: asText(request.prompt) }],
      });
    })
    .catch((error) => {
      reader.ending = endingOf(error, reader.prompted);
    });
  reader.onMessage = () => {};
}

/** Any agent that speaks the Agent Client Protocol on stdin and stdout. It is started for each turn. */
export const acp: Driver = {
  needs(seat) {
    const program = locate(seat);
    const hosts = [...hostsOf(seat), ...serverHosts(seat).map(([, host]) => host)];
    const name = basename(programOf(seat) ?? '');
    const mounts = program ? foldersOfProgram(program) : [];
    return { hosts, routine: adapterOf(name)?.routine, mounts, program: { name, file: program } };
  },
  secrets: (seat) => Object.values(keyOf(seat)),
  prerequisites: async (seat, { sandboxed, inImage }) => [
    ...problemsOf(seat, sandboxed, Boolean(inImage?.(programOf(seat) ?? ''))),
    ...keyProblems(seat),
  ],
  hindrances: (seat, { network }) => [
    ...unreachable("the agent's model", hostsOf(seat), network),
    ...unreachableServers(seat, network),
  ],

  async turn(request) {
    const { seat, session, treatment, conversation, redactor } = request;
    const [unfit] = problemsOf(seat, session.sandboxed, session.programInImage !== null);
    if (unfit) return prevented('cannot-start', unfit);
    const [keyless] = keyProblems(seat);
    if (keyless) return prevented('auth', keyless);
    for (const secret of Object.values(keyOf(seat))) redactor.add(secret);
    if (conversation === undefined) installSkills(treatment, session.host.home, '.agents/skills');

    const sdk = await request.clock.excused(() => import('@agentclientprotocol/sdk'));
    const servers = offerServers(request);
    const stdin = new PassThrough();
    const over = new AbortController();
    return runTurn(request, {
      name: programOf(seat) ?? 'The agent',
      command: seat.run ?? '',
      env: { ...keyOf(seat), ...(seat.baseUrl ? { TRIAL_BASE_URL: seat.baseUrl } : {}) },
      stdin,
      watch: new DeliveryWatch(request),
      over: over.signal,
      reader(context) {
        const reader = new AcpReader(context);
        void converse(sdk, { ...request, servers }, reader, context, stdin).then(() => {
          stdin.end();
          setTimeout(() => over.abort(), TIME_TO_EXIT * 1000).unref();
        });
        return reader;
      },
    });
  },
};
