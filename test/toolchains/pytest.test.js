import { expect, test } from 'vitest';
import { hasSandbox, works } from '../support/programs.js';
import { run, scripted } from '../support/study.js';

// The system's Python lends pytest, pip and setuptools to the venv, so nothing is downloaded.
const PYTHON = '/usr/bin/python3';
const hasPython = works('Python with pytest', [PYTHON, '-c', 'import setuptools, pip, pytest, venv, wheel']);

const base = {
  '.gitignore': '.venv/\n*.egg-info/\n__pycache__/\n',
  'pyproject.toml': '[build-system]\nrequires = ["setuptools"]\n\n[project]\nname = "shapes"\nversion = "1.0"\n',
  'src/shapes/__init__.py': 'def area(width, height):\n    return width + height\n',
  'tests/test_area.py': 'from shapes import area\n\ndef test_square():\n    assert area(2, 2) == 4\n',
};
const oracle = {
  'src/shapes/__init__.py': 'def area(width, height):\n    return width * height\n',
  'tests/test_area.py': `${base['tests/test_area.py']}\ndef test_oblong():\n    assert area(2, 3) == 6\n`,
};

const spec = (sandbox) => ({
  isolation: { sandbox, setupNetwork: 'none' },
  setup: `${PYTHON} -m venv --without-pip --system-site-packages .venv &&
    .venv/bin/python -m pip install --quiet --no-index --no-build-isolation --editable .`,
  gates: ['red-at-base', 'green-with-oracle'].map((uses) => ({ uses, with: { runs: 1 } })),
  checks: { acceptance: { run: '.venv/bin/python -m pytest --junitxml="$TRIAL_REPORT" "$@"', format: 'junit' } },
  arms: {
    // It fails unless its own venv imports its own edit.
    fixer: scripted(`printf 'def area(w, h):\\n    return h * w\\n' > src/shapes/__init__.py
      .venv/bin/python -c 'import shapes; assert shapes.area(3, 4) == 12'`),
    noop: { agent: 'noop' },
  },
});

test.runIf(hasPython).each(hasSandbox() ? ['required', 'none'] : ['none'])(
  'with a src layout and an editable install, a correct fix passes and noop fails (sandbox: %s)',
  async (sandbox) => {
    const study = await run(spec(sandbox), { history: [base, oracle] });
    expect(study.results.isolation.sandboxed).toBe(sandbox === 'required');
    expect(study.results.cells).toMatchObject([
      { failToPass: ['tests.test_area > test_oblong'], passToPass: ['tests.test_area > test_square'] },
    ]);
    expect(study.outcomes).toEqual({ fixer: 'passed', noop: 'failed:no-work' });
    expect(study.trial('fixer').changed).toEqual(['src/shapes/__init__.py']);
  },
);
