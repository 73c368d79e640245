import { shellWord } from '../../../base/shell.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { type Install, ifChanged, type Language, type Project } from './runner.js';

const PACKAGING = ['pyproject.toml', 'setup.py', 'setup.cfg'];
const REQUIREMENTS = /^(?:requirements(?:[-_/](?:base|dev|tests?|testing))?|(?:dev|tests?)[-_/]requirements)\.txt$/;

/** In the home, since a folder that base does not ignore would count as part of the tree. */
const VENV = '"$HOME/.venv"';
const PIP = '"$HOME/.venv/bin/pip" install --quiet --no-cache-dir --retries 1';

const GROUPS = ['tests', 'test', 'testing', 'dev'];

/** The tests' group of dependencies, which is no part of the package, and which most releases of pip cannot read. */
function groupOf(packaging: string): string[] {
  const table = (name: string) => new RegExp(`^\\[${name}\\]([^]*?)(?=^\\[|$(?![^]))`, 'm').exec(packaging)?.[1] ?? '';
  const standard = table('dependency-groups').replace(/#.*/g, '');
  const listed = (group: string, above: string[] = []): string[] => {
    const list = new RegExp(`^${group} *= *\\[((?:"[^"]*"|'[^']*'|[^\\]"'])*)`, 'm').exec(standard)?.[1] ?? '';
    return [...list.matchAll(/(include-group *= *)?(["'])(.+?)\2/g)].flatMap(([, includes, , text = '']) => {
      if (!includes) return text;
      return /^[\w-]+$/.test(text) && !above.includes(text) ? listed(text, [...above, group]) : [];
    });
  };
  // Poetry's way to write versions is not pip's.
  const poetry = (group: string) =>
    table(`tool\\.poetry\\.(?:group\\.${group}\\.|${group}-)dependencies`).match(/^\w[\w.-]*(?= *=)/gm) ?? [];
  return GROUPS.map((group) => [...listed(group), ...poetry(group)]).find((list) => list.length > 0) ?? [];
}

/** pip's arguments for the project and what its tests need. Null if it declares no dependency. */
async function requirementsOf(tree: Tree): Promise<string | null> {
  const packaging = (await Promise.all(PACKAGING.map(tree.read))).join('\n');
  const files = [...tree.paths].filter((path) => REQUIREMENTS.test(path)).map((path) => `-r ${path}`);
  const group = groupOf(packaging).map(shellWord);
  const isPackage = tree.paths.has('setup.py') || /^\[(?:project|tool\.poetry|metadata)\]/m.test(packaging);
  if (!isPackage) return [...group, ...files].join(' ') || null;
  const listing =
    /(?:optional-dependencies|extras_require)\]?([\s\S]*?)(?:^\[|$(?![\s\S]))/m.exec(packaging)?.[1] ?? '';
  const extra = GROUPS.find((name) => new RegExp(`(?:^|["'])${name}["']?\\s*[=:]`, 'm').test(listing));
  return [...(extra ? [`-e '.[${extra}]'`] : ['-e .', ...group]), ...files].join(' ');
}

async function pythonProject({ base, oracle }: Change): Promise<Project | null> {
  if (![...oracle.paths].some((path) => path.endsWith('.py'))) return null;
  const hasSrc = [...oracle.paths].some((path) => /^src\/.*\.py$/.test(path));
  const run = [
    `PATH="$HOME/.venv/bin:$PATH"${hasSrc ? ' PYTHONPATH=src' : ''}`,
    'python3 -m pytest --continue-on-collection-errors --junitxml="$TRIAL_REPORT" "$@"',
  ].join(' ');
  const bare: Install = {
    setup: `python3 -m pytest --version || { python3 -m venv ${VENV} && ${PIP} pytest; }`,
    prepare: null,
  };
  const requirements = await requirementsOf(base);
  const full: Install = {
    setup: `python3 -m venv ${VENV} && ${PIP} ${requirements} pytest`,
    prepare: ifChanged([...PACKAGING, 'requirements*.txt'], `${PIP} ${requirements}`),
    hint: "The project's dependencies are installed in the virtual environment ~/.venv.",
  };
  return {
    runner: { name: 'pytest', run, format: 'junit', takes: (path) => path.endsWith('.py') },
    installs: requirements ? [full, bare] : [bare],
  };
}

export const python: Language = {
  files: /\.py$/,
  manifests: [...PACKAGING, 'requirements.txt'],
  locks: ['uv.lock', 'poetry.lock'],
  project: pythonProject,
};
