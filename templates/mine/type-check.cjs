// node type-check.cjs FORMAT FOLDER COMMAND TEST...
// Runs the project's type check in FOLDER, and adds the result to the tests' report as one more test, "type check".
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const [format, folder, command, ...tests] = process.argv.slice(2);
const report = process.env.TRIAL_REPORT;
const hasReport = fs.existsSync(report) && fs.statSync(report).size > 0;

/** Test files that the check does not run are still read, but not checked. They can take minutes. */
function exemptOtherTests(dir) {
  for (const entry of fs.readdirSync(dir, { withFileTypes: true })) {
    const file = path.join(dir, entry.name);
    if (entry.isDirectory() && !/^(?:node_modules$|\.)/.test(entry.name)) exemptOtherTests(file);
    else if (entry.isFile() && /\.(?:test|spec)\.[cm]?tsx?$/.test(file) && !tests.includes(file))
      fs.writeFileSync(file, `// @ts-nocheck\n${fs.readFileSync(file, 'utf8')}`);
  }
}

// Where the tests left no report, this one must not pass for theirs.
if (format === 'tap' || hasReport) {
  exemptOtherTests(folder);
  const { status, stdout, stderr } = spawnSync('sh', ['-c', command], {
    cwd: folder,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  const name = folder === '.' ? 'type check' : `type check of ${folder}`;
  const xml = (text) => text.replace(/[<>&"\n]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const failure = status === 0 ? '' : `<failure message="${xml((stdout + stderr).slice(0, 2000))}"/>`;
  const result =
    format === 'tap'
      ? `\nTAP version 13\n${status === 0 ? 'ok' : 'not ok'} 1 - ${name}\n1..1\n`
      : `\n<testsuite><testcase name="${xml(name)}">${failure}</testcase></testsuite>\n`;
  process.stderr.write(stdout + stderr);
  if (hasReport) fs.appendFileSync(report, result);
  else process.stdout.write(result);
  process.exitCode = status === 0 ? 0 : 1;
}
