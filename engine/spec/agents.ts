import type { AgentName, Seat } from './types.js';

interface Misfit {
  key: keyof Seat;
  cause: string;
  remedy: string;
}

interface AgentKind {
  kind: 'cli' | 'command' | 'recorded' | 'control';
  /** The keys that it takes, besides `COMMON_KEYS`. */
  keys: string[];
  /** What it would pass over, or could not start with. */
  misfits?(seat: Seat): Misfit[];
}

const CLI_KEYS = ['model', 'baseUrl', 'auth', 'args', 'price'];

const CLAUDE_EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const CLAUDE_SMALLEST_WINDOW = 100_000;

function claudeMisfits({ effort, contextWindow }: Seat): Misfit[] {
  const found: Misfit[] = [];
  if (effort !== undefined && !CLAUDE_EFFORTS.includes(effort)) {
    const cause = `has no effort ${JSON.stringify(effort)}`;
    found.push({ key: 'effort', cause, remedy: `Use one of ${CLAUDE_EFFORTS.join(', ')}.` });
  }
  if (contextWindow !== undefined && contextWindow < CLAUDE_SMALLEST_WINDOW) {
    const cause = `cannot pin a window below ${CLAUDE_SMALLEST_WINDOW} tokens`;
    found.push({ key: 'contextWindow', cause, remedy: 'Raise it, or remove it.' });
  }
  return found;
}

const opencodeMisfits = ({ model = '' }: Seat): Misfit[] =>
  /^[^/]+\/./.test(model)
    ? []
    : [
        {
          key: 'model',
          cause: 'needs a provider and a model',
          remedy: 'Write it as PROVIDER/MODEL, such as openai/gpt-5.6-luna.',
        },
      ];

/** Taken by every agent. */
export const COMMON_KEYS = ['agent', 'label', 'files', 'env'];

export const AGENTS: Record<AgentName, AgentKind> = {
  codex: { kind: 'cli', keys: [...CLI_KEYS, 'effort', 'contextWindow'] },
  claude: { kind: 'cli', keys: [...CLI_KEYS, 'effort', 'contextWindow'], misfits: claudeMisfits },
  opencode: { kind: 'cli', keys: [...CLI_KEYS, 'effort', 'contextWindow'], misfits: opencodeMisfits },
  gemini: { kind: 'cli', keys: CLI_KEYS },
  command: { kind: 'command', keys: ['run', 'model', 'price'] },
  recorded: { kind: 'recorded', keys: ['commit', 'patch', 'cells', 'claim', 'marks', 'journal', 'awards', 'metrics'] },
  oracle: { kind: 'control', keys: [] },
  noop: { kind: 'control', keys: [] },
};

export const AGENT_NAMES = Object.keys(AGENTS) as AgentName[];

type HasAgent = Pick<Seat, 'agent'>;

export const isControl = ({ agent }: HasAgent): boolean => AGENTS[agent]?.kind === 'control';

/** Nothing runs for such an arm. The controls are among them. */
export const isRecorded = (arm: HasAgent): boolean => isControl(arm) || arm.agent === 'recorded';

export const isRealCli = ({ agent }: HasAgent): boolean => AGENTS[agent]?.kind === 'cli';
