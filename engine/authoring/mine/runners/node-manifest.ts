import { isRecord, parseJson } from '../../../base/json.js';
import type { Tree } from '../history.js';

export async function readManifest(tree: Tree) {
  const parsed = parseJson((await tree.read('package.json')).replace(/^\uFEFF/, ''));
  const manifest = isRecord(parsed) ? parsed : {};
  const mapAt = (key: string) => (isRecord(manifest[key]) ? manifest[key] : {}) as Record<string, string>;
  return {
    name: manifest.name,
    main: manifest.main,
    manager: String(manifest.packageManager ?? ''),
    scripts: mapAt('scripts'),
    devPackages: mapAt('devDependencies'),
    packages: { ...mapAt('dependencies'), ...mapAt('devDependencies') },
    hasWorkspaces: 'workspaces' in manifest || tree.paths.has('pnpm-workspace.yaml'),
  };
}
export type Manifest = Awaited<ReturnType<typeof readManifest>>;

export const importsOf = (text: string): string[] =>
  [...text.matchAll(/\b(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]/g)].map(([, name = '']) => name);
