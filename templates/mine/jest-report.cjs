// A Jest reporter that writes CTRF to $TRIAL_REPORT. Jest has no report of its own that names each test.
const { writeFileSync } = require('node:fs');
const { relative } = require('node:path');

function testsOf({ testFilePath, testResults, testExecError, failureMessage }) {
  const filePath = relative(process.cwd(), testFilePath);
  const tests = testResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
    suite: [filePath, ...ancestorTitles],
    name: title,
    status: status === 'passed' || status === 'failed' ? status : 'skipped',
    message: failureMessages[0],
  }));
  return testExecError ? [...tests, { filePath, name: filePath, status: 'failed', message: failureMessage }] : tests;
}

module.exports = class {
  onRunComplete(_contexts, { testResults }) {
    const results = { tool: { name: 'jest' }, tests: testResults.flatMap(testsOf) };
    writeFileSync(process.env.TRIAL_REPORT, JSON.stringify({ reportFormat: 'CTRF', results }));
  }

  getLastError() {}
};
