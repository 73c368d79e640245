import { posix } from 'node:path';
import { isRecord, parseJson } from '../../../base/json.js';
import { withoutBom } from '../../../base/text.js';
import type { Tree } from '../history.js';

/** The script that an import of the package leads to. */
function entryOf({ exports, main }: Record<string, unknown>): string {
  const exported = /"(\.\/[^"]*(?<!\.d)\.[cm]?[jt]sx?)"(?!:)/.exec(JSON.stringify(exports) ?? '')?.[1];
  return exported ?? String(main ?? 'index.js');
}

export async function readManifest(tree: Tree, folder = '.') {
  const parsed = parseJson(withoutBom(await tree.read(posix.join(folder, 'package.json'))));
  const manifest = isRecord(parsed) ? parsed : {};
  const mapAt = (key: string) => (isRecord(manifest[key]) ? manifest[key] : {}) as Record<string, string>;
  return {
    folder,
    name: String(manifest.name),
    entry: entryOf(manifest),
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
