import type { AgentName, Seat } from './types.js';

interface AgentKind {
  kind: 'cli' | 'command' | 'recorded' | 'control';
  /** The keys that it takes, besides `COMMON_KEYS`. */
  keys: string[];
}

const CLI_KEYS = ['model', 'baseUrl', 'auth', 'args', 'price'];

/** Taken by every agent. */
export const COMMON_KEYS = ['agent', 'label', 'files', 'env'];

export const AGENTS: Record<AgentName, AgentKind> = {
  codex: { kind: 'cli', keys: [...CLI_KEYS, 'effort', 'contextWindow'] },
  claude: { kind: 'cli', keys: [...CLI_KEYS, 'effort', 'contextWindow'] },
  opencode: { kind: 'cli', keys: [...CLI_KEYS, 'effort', 'contextWindow'] },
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
