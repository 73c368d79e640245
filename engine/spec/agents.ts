import type { Adapter } from '../adapters/adapter.js';
import { ADAPTERS } from '../adapters/registry.js';

export type AgentName = keyof typeof ADAPTERS | 'command' | 'recorded' | 'oracle' | 'noop';

interface AgentKind extends Pick<Adapter, 'misfits'> {
  kind: 'cli' | 'command' | 'recorded' | 'control';
  /** The keys that it takes, besides `COMMON_KEYS`. */
  keys: string[];
}

const CLI_KEYS = ['model', 'baseUrl', 'auth', 'args', 'price'];

const clis = Object.entries(ADAPTERS).map(([name, { pins, misfits }]) => [
  name,
  { kind: 'cli', keys: [...CLI_KEYS, ...pins], misfits },
]);

/** Taken by every agent. */
export const COMMON_KEYS = ['agent', 'label', 'files', 'env'];

export const AGENTS: Record<AgentName, AgentKind> = {
  ...(Object.fromEntries(clis) as Record<keyof typeof ADAPTERS, AgentKind>),
  command: { kind: 'command', keys: ['run', 'model', 'price'] },
  recorded: { kind: 'recorded', keys: ['commit', 'patch', 'cells', 'claim', 'marks', 'journal', 'awards', 'metrics'] },
  oracle: { kind: 'control', keys: [] },
  noop: { kind: 'control', keys: [] },
};

export const AGENT_NAMES = Object.keys(AGENTS) as AgentName[];

type HasAgent = { agent: AgentName };

export const isControl = ({ agent }: HasAgent): boolean => AGENTS[agent]?.kind === 'control';

/** Nothing runs for such an arm. The controls are among them. */
export const isRecorded = (arm: HasAgent): boolean => isControl(arm) || arm.agent === 'recorded';

export const isRealCli = ({ agent }: HasAgent): boolean => AGENTS[agent]?.kind === 'cli';
