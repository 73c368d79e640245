import { isLoopback } from '../../sandbox/allowlist.js';
import type { ArmResult } from './arm-schema.js';

export type Labelled = { name: string } & Pick<ArmResult, 'kind' | 'settings'>;

export const isLocal = ({ settings: { baseUrl } }: Pick<ArmResult, 'settings'>): boolean =>
  typeof baseUrl === 'string' && URL.canParse(baseUrl) && isLoopback(new URL(baseUrl).hostname);

/** What goes with an arm's name wherever its results show, unless it is a provider's model or its name says so. */
export function labelOf(arm: Labelled): string | null {
  if (arm.kind === 'cli') return isLocal(arm) ? 'local endpoint' : null;
  return arm.name.startsWith(arm.kind) ? null : arm.kind;
}
