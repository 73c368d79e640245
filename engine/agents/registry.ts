import type { Seat } from '../spec/types.js';
import type { Adapter } from './adapter.js';
import { command } from './command.js';

const ADAPTERS: Partial<Record<Seat['agent'], Adapter>> = { command };

export function adapterFor(seat: Seat): Adapter {
  const adapter = ADAPTERS[seat.agent];
  if (!adapter) throw new Error(`The agent "${seat.agent}" takes no turns.`);
  return adapter;
}
