import { shellWord } from '../../../base/shell.js';
import type { Change } from '../change.js';
import type { Tree } from '../history.js';
import { nameOf, type Requirements, readRequirements } from './python-requirements.js';
import { type Install, ifChanged, type Language, type Project, present } from './runner.js';

const PACKAGING = ['pyproject.toml', 'setup.py', 'setup.cfg'];

/** In the home, since a folder that base does not ignore would count as part of the tree. */
const PYTHON = '"$HOME/.venv/bin/python"';
const MAKE_VENV = 'python3 -m venv "$HOME/.venv"';
const QUIETLY = '--quiet --no-cache-dir --retries 1 --disable-pip-version-check';
const PIP = `${PYTHON} -m pip install ${QUIETLY}`;
const hint = "The project's dependencies are installed in the virtual environment ~/.venv.";

const words = (requirements: string[]): string => [...new Set(requirements)].map(shellWord).join(' ');
const flags = (flag: string, names: string[]): string => names.map((name) => ` --${flag} ${name}`).join('');

/** Uses the machine's own tool if it has one, and else fetches it from PyPI. */
const provide = (tool: string, afterwards: string): string =>
  `{ ${tool} --version || { python3 -m venv "$TMPDIR/${tool}" && "$TMPDIR/${tool}/bin/pip" install ${QUIETLY} ${tool} && ${afterwards}; }; }`;

/** The build tools are in the install, which spares each cell their download. Some ask for more only as they run. */
function installProject({ scriptExtra }: Requirements): string {
  const target = scriptExtra ? `-e '.[${scriptExtra}]'` : '-e .';
  return `${PIP} --no-build-isolation ${target} || ${PIP} ${target}`;
}

const buildTools = ({ isPackage, build }: Requirements): string[] =>
  isPackage ? [...build, ...(build.some((line) => /^(?:hatchling|pdm)/.test(line)) ? ['editables'] : [])] : [];

function uvInstall(base: Tree, { extras, groups, plugins }: Requirements): Install {
  const settings =
    'export PATH="$HOME/.local/bin:$PATH" UV_PROJECT_ENVIRONMENT="$HOME/.venv" UV_CACHE_DIR="$TMPDIR/uv-cache" UV_LINK_MODE=copy';
  const chosen = `${groups.length > 0 ? ' --no-default-groups' : ''}${flags('group', groups)}${flags('extra', extras)}`;
  const sync = `uv sync --all-packages --inexact${chosen}`;
  // Without --python, uv would make the environment again for a version file that the install did not see.
  const again = `${settings} && ${sync} --python ${PYTHON}`;
  const run = [
    settings,
    provide('uv', 'mkdir -p "$HOME/.local/bin" && cp "$TMPDIR/uv/bin/uv" "$HOME/.local/bin"'),
    `${sync} --frozen --no-install-workspace --compile-bytecode`,
    `uv pip install --no-config --python ${PYTHON} --compile-bytecode ${words(['pytest', ...plugins])}`,
  ].join(' &&\n');
  return {
    shared: { run, key: present(base, ['pyproject.toml', 'uv.lock', 'uv.toml']) },
    setup: `${again} --frozen`,
    prepare: ifChanged(['pyproject.toml'], `{ ${again}; }`),
    hint,
  };
}

function poetryInstall(base: Tree, wanted: Requirements): Install {
  const { extras, groups, plugins, isPackage } = wanted;
  const chosen = `${groups.length > 0 ? ` --only main,${groups.join(',')}` : ''}${flags('extras', extras)}`;
  const run = [
    MAKE_VENV,
    provide('poetry', 'PATH="$PATH:$TMPDIR/poetry/bin"'),
    `VIRTUAL_ENV="$HOME/.venv" POETRY_CACHE_DIR="$TMPDIR/poetry-cache" POETRY_KEYRING_ENABLED=false poetry install --no-interaction --no-root${chosen}`,
    `${PIP} ${words(['pytest', ...plugins, ...buildTools(wanted)])}`,
    // Else each check would compile pytest again.
    `{ ${PYTHON} -m pytest --version --version || true; }`,
  ].join(' &&\n');
  const setup = isPackage ? installProject(wanted) : null;
  return {
    shared: { run, key: present(base, ['pyproject.toml', 'poetry.lock']) },
    setup,
    prepare: setup && ifChanged(['pyproject.toml'], setup),
    hint,
  };
}

/** The command names the packages and has no key files, so a manifest's other changes cause no new install. */
function pipInstall(base: Tree, requirements: string[], setup: string | null): Install {
  const updates = [
    ...(setup ? [`{ ${setup}; }`] : []),
    ...(base.paths.has('requirements.txt') ? [`${PIP} -r requirements.txt`] : []),
  ];
  return {
    shared: { run: `${MAKE_VENV} && ${PIP} ${words([...requirements, 'pytest'])}`, key: [] },
    setup,
    prepare: updates.length > 0 ? ifChanged([...PACKAGING, 'requirements.txt'], `{ ${updates.join(' && ')}; }`) : null,
    hint,
  };
}

async function pythonProject({ base, oracle }: Change): Promise<Project | null> {
  if (![...oracle.paths].some((path) => path.endsWith('.py'))) return null;
  const [wanted, { tests, plugins }] = [await readRequirements(base), await readRequirements(oracle)];
  const hasSrc = [...oracle.paths].some((path) => /^src\/.*\.py$/.test(path));
  // Today's pytest refuses to start if the first settings that it finds have this old heading.
  const hasOldHeading = async (file: string) => /^\[pytest\]/m.test(await oracle.read(file));
  const isRefused =
    (await hasOldHeading('setup.cfg')) && !oracle.paths.has('pytest.ini') && !(await hasOldHeading('tox.ini'));
  const run = [
    `PATH="$HOME/.venv/bin:$PATH"${hasSrc ? ' PYTHONPATH=src' : ''}`,
    `python3 -m pytest --continue-on-collection-errors --maxfail=0${plugins.includes('pytest-cov') ? ' --no-cov' : ''}`,
    ...(isRefused ? ['-c /dev/null --rootdir=.'] : []),
    '--junitxml="$TRIAL_REPORT" "$@"',
  ].join(' ');

  // What the hidden tests need is no part of the task, so that list comes from the oracle.
  const requirements = [...wanted.runtime, ...tests];
  const project = wanted.isPackage ? installProject(wanted) : null;
  const declared = [
    ...(base.paths.has('uv.lock') ? [uvInstall(base, wanted)] : []),
    ...(base.paths.has('poetry.lock') ? [poetryInstall(base, wanted)] : []),
    { ...pipInstall(base, [...requirements, ...buildTools(wanted)], project), helpsChecks: true },
    // Old versions may not build for today's Python, and neither may the project.
    { ...pipInstall(base, requirements.map(nameOf), null), helpsChecks: true },
  ];
  const bare = {
    shared: { run: `python3 -m pytest --version || { ${MAKE_VENV} && ${PIP} pytest; }`, key: [] },
    setup: null,
    prepare: null,
    // An old plugin among the requirements may keep pytest from starting.
    helpsChecks: true,
  };
  return {
    runner: { name: 'pytest', run, format: 'junit', takes: (path) => path.endsWith('.py') },
    installs: [...(wanted.isPackage || requirements.length > 0 || declared.length > 2 ? declared : []), bare],
  };
}

export const python: Language = {
  files: /\.py$/,
  manifests: [...PACKAGING, 'requirements.txt'],
  locks: ['uv.lock', 'poetry.lock'],
  project: pythonProject,
};
