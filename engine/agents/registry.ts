import { adapterOf } from '../adapters/registry.js';
import type { Seat } from '../spec/types.js';
import { acp } from './acp.js';
import { drive } from './cli.js';
import { command } from './command.js';
import type { Driver } from './driver.js';

export function adapterFor({ agent }: Seat): Driver {
  if (agent === 'command') return command;
  if (agent === 'acp') return acp;
  const adapter = adapterOf(agent);
  if (adapter) return drive(adapter);
  throw new Error(`The agent "${agent}" takes no turns.`);
}
