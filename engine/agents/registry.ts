import type { Seat } from '../spec/types.js';
import type { Adapter } from './adapter.js';
import { claude } from './claude/cli.js';
import { drive } from './cli/driver.js';
import { codex } from './codex/cli.js';
import { command } from './command.js';
import { gemini } from './gemini/cli.js';
import { opencode } from './opencode/cli.js';

const ADAPTERS: Partial<Record<Seat['agent'], Adapter>> = {
  command,
  codex: drive(codex),
  claude: drive(claude),
  opencode: drive(opencode),
  gemini: drive(gemini),
};

export function adapterFor(seat: Seat): Adapter {
  const adapter = ADAPTERS[seat.agent];
  if (!adapter) throw new Error(`The agent "${seat.agent}" takes no turns.`);
  return adapter;
}
