import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { type Install, ifChanged, type Project } from './runner.js';

const PACKAGING = ['pyproject.toml', 'setup.py', 'setup.cfg'];
const REQUIREMENTS = /^(?:requirements(?:[-_/](?:base|dev|tests?|testing))?|(?:dev|tests?)[-_/]requirements)\.txt$/;

/** In the home, since a folder that base does not ignore would count as part of the tree. */
const VENV = '"$HOME/.venv"';
const PIP = '"$HOME/.venv/bin/pip" install --quiet --no-cache-dir --retries 1';

/** pip's arguments for the project and what its tests need. Null if it declares no dependency. */
async function requirementsOf(tree: Tree): Promise<string | null> {
  const packaging = (await Promise.all(PACKAGING.map(tree.read))).join('\n');
  const files = [...tree.paths].filter((path) => REQUIREMENTS.test(path)).map((path) => `-r ${path}`);
  const isPackage = tree.paths.has('setup.py') || /^\[(?:project|tool\.poetry|metadata)\]/m.test(packaging);
  if (!isPackage) return files.join(' ') || null;
  const listing =
    /(?:optional-dependencies|extras_require)\]?([\s\S]*?)(?:^\[|$(?![\s\S]))/m.exec(packaging)?.[1] ?? '';
  const extra = ['tests', 'test', 'testing', 'dev'].find((name) =>
    new RegExp(`(?:^|["'])${name}["']?\\s*[=:]`, 'm').test(listing),
  );
  return [extra ? `-e '.[${extra}]'` : '-e .', ...files].join(' ');
}

export async function pythonProject({ base, oracle }: Change): Promise<Project | null> {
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
    runner: { name: 'pytest', run, format: 'junit', takes: /\.py$/ },
    installs: requirements ? [full, bare] : [bare],
  };
}
