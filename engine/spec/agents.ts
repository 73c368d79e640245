import { acpMisfits } from '../adapters/acp.js';
import type { Adapter } from '../adapters/adapter.js';
import { cloudMisfits } from '../adapters/clouds.js';
import { ADAPTERS } from '../adapters/registry.js';

export type AgentName = keyof typeof ADAPTERS | 'acp' | 'command' | 'recorded' | 'oracle' | 'noop';

interface AgentKind extends Pick<Adapter, 'misfits'> {
  kind: 'cli' | 'command' | 'recorded' | 'control';
  /** The keys that it takes, besides `COMMON_KEYS`. */
  keys: string[];
}

const CLI_KEYS = ['model', 'baseUrl', 'cloud', 'auth', 'args', 'price', 'skills', 'mcp'];

const clis = Object.entries(ADAPTERS).map(([name, { pins, clouds, misfits, signInFile }]): [string, AgentKind] => [
  name,
  {
    kind: 'cli',
    keys: [...CLI_KEYS, ...pins],
    misfits: (seat) => [
      ...(misfits?.(seat) ?? []),
      ...cloudMisfits(seat, clouds),
      ...(seat.auth?.renew !== undefined && (!signInFile.renewal || seat.cloud || !seat.auth.file)
        ? [{ key: 'auth' as const, cause: 'cannot renew this sign-in', remedy: 'Remove "renew".' }]
        : []),
    ],
  },
]);

/** Taken by every agent. */
export const COMMON_KEYS = ['agent', 'label', 'files', 'env'];

export const AGENTS: Record<AgentName, AgentKind> = {
  ...(Object.fromEntries(clis) as Record<keyof typeof ADAPTERS, AgentKind>),
  acp: {
    kind: 'cli',
    keys: ['run', 'model', 'effort', 'baseUrl', 'auth', 'price', 'skills', 'mcp'],
    misfits: acpMisfits,
  },
  command: { kind: 'command', keys: ['run', 'model', 'price', 'emptyTurn'] },
  recorded: {
    kind: 'recorded',
    keys: ['commit', 'patch', 'cells', 'claim', 'marks', 'journal', 'transcript', 'awards', 'metrics'],
  },
  oracle: { kind: 'control', keys: [] },
  noop: { kind: 'control', keys: [] },
};

export const AGENT_NAMES = Object.keys(AGENTS) as AgentName[];

type HasAgent = { agent: AgentName };

export const isControl = ({ agent }: HasAgent): boolean => AGENTS[agent]?.kind === 'control';

/** Nothing runs for such an arm. The controls are among them. */
export const isRecorded = (arm: HasAgent): boolean => isControl(arm) || arm.agent === 'recorded';

export const isRealCli = ({ agent }: HasAgent): boolean => AGENTS[agent]?.kind === 'cli';
