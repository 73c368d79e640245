import type { Adapter } from './adapter.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';

/** The agent CLIs, by the name that a study gives as `agent`. The schema and the prerequisites follow from this. */
export const ADAPTERS = { codex, claude, opencode, gemini };

export const adapterOf = (agent: string): Adapter | undefined =>
  Object.hasOwn(ADAPTERS, agent) ? ADAPTERS[agent as keyof typeof ADAPTERS] : undefined;
