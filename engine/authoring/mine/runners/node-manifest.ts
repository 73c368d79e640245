import { posix } from 'node:path';
import { isRecord, parseJson } from '../../../base/json.js';
import { withoutBom } from '../../../base/text.js';
import type { Change } from '../change.js';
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
    fields: manifest,
  };
}
export type Manifest = Awaited<ReturnType<typeof readManifest>>;

export const importsOf = (text: string): string[] =>
  [...text.matchAll(/\b(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]/g)].map(([, name = '']) => name);

const OUTPUT = /^(?:.*?\/)??(?:dist|lib|build|out|cjs|esm)(?=\/|$)/;
const BUILDS = /\b(?:npm|pnpm|yarn|bun)(?: run)? build(?![\w:-])/;
const RELATIVE_PATH = /(?<=['"`])\.\.?(?:\/[^'"`\s]*)?(?=['"`])/g;

/** Whether a path lies in a folder that only a build makes. */
function isBuilt({ paths }: Tree, path: string): boolean {
  const output = OUTPUT.exec(posix.normalize(path))?.[0];
  return output !== undefined && ![...paths].some((known) => known.startsWith(`${output}/`));
}

async function membersOf(tree: Tree): Promise<Manifest[]> {
  const members: Manifest[] = [];
  for (const path of tree.paths) {
    if (path.endsWith('/package.json') && !/(?:^|\/)_*(?:node_modules|tests?|fixtures?|examples?)_*\//.test(path))
      members.push(await readManifest(tree, posix.dirname(path)));
  }
  return members;
}

/** Whether the tests use what a build makes: by its path, by the package's own name, or through a sibling package. */
export async function needsBuild({ oracle, tests }: Change, top: Manifest, tested: Manifest[]): Promise<boolean> {
  if (tested.some(({ scripts }) => BUILDS.test(`${scripts.pretest} ${String(scripts.test).split('&&')[0]}`)))
    return true;
  const paths = tests.flatMap(({ path, after }) =>
    (after.match(RELATIVE_PATH) ?? []).map((target) => posix.join(posix.dirname(path), target, '.')),
  );
  const names = [
    ...tests.flatMap(({ after }) => importsOf(after)),
    ...tested.flatMap(({ packages }) => Object.keys(packages)),
  ];
  const used = [top, ...(top.hasWorkspaces ? await membersOf(oracle) : [])].filter(
    ({ name, folder }) => paths.includes(folder) || names.some((wanted) => `${wanted}/`.startsWith(`${name}/`)),
  );
  return [...paths, ...used.map(({ folder, entry }) => posix.join(folder, entry))].some((path) =>
    isBuilt(oracle, path),
  );
}
