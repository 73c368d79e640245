"""Runs tests, and writes a CTRF report to $TRIAL_REPORT that names them as SWE-bench's lists do.

    run-tests.py pytest FILE...    tests/test_a.py::TestB::test_c[1]
    run-tests.py bare FILE...      test_c, also run by pytest
    run-tests.py django FILE...    test_c (app.tests.TestB), and the first line of its docstring

Old instances need old interpreters, so this keeps to Python 3.5.
"""
import json
import os
import runpy
import sys
import unittest
from collections import OrderedDict

WORST_LAST = ["passed", "skipped", "failed"]
results = OrderedDict()


def record(test, name, status, message=""):
    """A test has several results when its teardown or a subtest fails. The worst one stands."""
    known = results.get((test, name))
    if known is None or WORST_LAST.index(status) > WORST_LAST.index(known["status"]):
        results[test, name] = {"name": name, "status": status, "message": message}


def run_pytest(files, bare):
    import pytest

    class Reporter:
        def pytest_runtest_logreport(self, report):
            if report.passed and report.when != "call":
                return
            # SWE-bench read its names from logs, up to the first space, and counts an expected failure as a pass.
            name = report.nodeid.replace("::()::", "::").split()[0]
            status = "passed" if report.skipped and hasattr(report, "wasxfail") else report.outcome
            if status in WORST_LAST:
                record(report.nodeid, name.split("[")[0].split("::")[-1] if bare else name, status, why(report))

        def pytest_collectreport(self, report):
            if report.failed:
                record(report.nodeid, report.nodeid or "collection", "failed", why(report))

    def why(report):
        crash = getattr(report.longrepr, "reprcrash", None)
        return crash.message if crash else str(report.longrepr or "").strip().split("\n")[-1]

    return pytest.main(files, plugins=[Reporter()])


def run_django(files):
    def watch(method, status):
        original = getattr(unittest.TestResult, method)

        def watched(self, test, *details):
            error = details[-1] if details and isinstance(details[-1], tuple) else None
            if error or method != "addSubTest":
                # A class that cannot be set up is reported with an id of another shape.
                case, _, name = test.id().rpartition(".")
                name = "{} ({})".format(name, case) if isinstance(test, unittest.TestCase) else test.id()
                message = "{}: {}".format(error[0].__name__, error[1]) if error else ""
                for alias in filter(None, [name, test.shortDescription()]):
                    record(test.id(), alias, status, message)
            return original(self, test, *details)

        setattr(unittest.TestResult, method, watched)

    for method in ["addFailure", "addError", "addSubTest", "addUnexpectedSuccess"]:
        watch(method, "failed")
    watch("addSuccess", "passed")
    watch("addExpectedFailure", "passed")
    watch("addSkip", "skipped")

    script = os.path.abspath(os.path.join("tests", "runtests.py"))
    labels = [os.path.relpath(os.path.splitext(file)[0], "tests").replace(os.sep, ".") for file in files]
    sys.path.insert(0, os.path.dirname(script))
    sys.argv = [script, "--settings=test_sqlite", "--parallel=1"] + labels
    runpy.run_path(script, run_name="__main__")


def main(style, *files):
    # The tree under test must be imported ahead of any installed copy, as with `python -m`.
    sys.path[0] = os.getcwd()
    # The code under test may change the environment, and a test suite often does.
    path = os.environ["TRIAL_REPORT"]
    try:
        return run_django(files) if style == "django" else run_pytest(list(files), style == "bare")
    finally:
        with open(path, "w") as report:
            json.dump({"results": {"tests": list(results.values())}}, report)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
