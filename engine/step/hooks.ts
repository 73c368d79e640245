import type { ResolveHook } from 'node:module';

/* A module hook: wherever a custom step lies, its import of `fairtrial` is the running engine. */

let engine = '';

export function initialize(url: string): void {
  engine = url;
}

export const resolve: ResolveHook = (specifier, context, next) =>
  specifier === 'fairtrial' ? { url: engine, shortCircuit: true } : next(specifier, context);
