// Prints vitest's totals. A skipped test, and a file that failed to load, count as failed.
import { readFileSync } from 'node:fs';

const { testResults } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const tests = testResults.flatMap((file) => file.assertionResults);
const passed = tests.filter(({ status }) => status === 'passed').length;
const brokenFiles = testResults.filter(
  (file) => file.status === 'failed' && file.assertionResults.every(({ status }) => status === 'passed'),
);
const failed = tests.length - passed + brokenFiles.length;

console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed === 0 && passed > 0 ? 0 : 1;
