// A Jest reporter that writes JUnit to $TRIAL_REPORT. Jest has no report of its own that names each test.
const { writeFileSync } = require('node:fs');
const { relative } = require('node:path');

const xml = (text) => String(text || '').replace(/[<>&"\n]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function caseOf(file, name, status, message) {
  const outcome = { passed: '', failed: `<failure message="${xml(message)}"/>` }[status];
  return `<testcase classname="${xml(file)}" name="${xml(name)}">${outcome === undefined ? '<skipped/>' : outcome}</testcase>`;
}

function casesOf({ testFilePath, testResults, testExecError, failureMessage }) {
  const file = relative(process.cwd(), testFilePath);
  const cases = testResults.map(({ ancestorTitles, title, status, failureMessages }) =>
    caseOf(file, [...ancestorTitles, title].join(' > '), status, failureMessages[0]),
  );
  return testExecError ? [...cases, caseOf(file, file, 'failed', failureMessage)] : cases;
}

module.exports = class {
  onRunComplete(_contexts, { testResults }) {
    writeFileSync(process.env.TRIAL_REPORT, `<testsuite>\n${testResults.flatMap(casesOf).join('\n')}\n</testsuite>\n`);
  }

  getLastError() {}
};
