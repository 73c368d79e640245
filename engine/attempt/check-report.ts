import { lstatSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { inMiB, LIMITS } from '../base/limits.js';
import { Redactor } from '../base/redactor.js';
import { GaveUp, threaded } from '../base/thread.js';
import { type CheckOutput, readReport } from '../checks/read.js';
import { readWrittenReport } from '../checks/report-files.js';
import type { CheckReport } from '../checks/types.js';
import { Evidence, Store } from '../receipts/store.js';

/* A solution decides how large its test report is, so a large one is read in another thread and saved in pieces. */

const TESTS_AT_A_TIME = 2000;
/** A folder of reports is taken to be this large, which gives it a thread. */
const FOLDER_BYTES = 1024 * 1024;

interface Outcome extends Omit<CheckOutput, 'text'> {
  stdout: string;
  /** The path of `$TRIAL_REPORT` on the host. */
  written: string;
}

const readAndSave = threaded(
  'check-report',
  async ({ written: path, stdout, ...outcome }: Outcome, secrets: string[], root: string, dir: string) => {
    const [redactor, evidence] = [Redactor.of(secrets), new Evidence(new Store(root), dir)];
    const written = readWrittenReport(path, outcome.format, LIMITS.reportBytes);
    if (written?.size) evidence.write('report.txt', redactor.bytes(written.data));
    const files = evidence.take();
    // What was cut may be the one failure.
    if ((written?.size || Buffer.byteLength(stdout)) > LIMITS.reportBytes)
      return { files, report: `The test report is larger than ${inMiB(LIMITS.reportBytes)}, the limit for one.` };
    const report = await readReport({
      ...outcome,
      ...(written?.size ? { stdout, text: written.data.toString() } : { text: stdout }),
    });
    if (report.tests.length > LIMITS.reportTests)
      return { files, report: `The test report has more than ${LIMITS.reportTests} tests, the limit for one.` };
    return { files, report: redactor.distinctive(report) };
  },
  { seconds: 600 },
);

/** Reads a check's report, and keeps the file that it wrote. Gives a sentence if the report is too large. */
export async function readCheckReport(outcome: Outcome, evidence: Evidence, { secrets }: Redactor) {
  const stats = lstatSync(outcome.written, { throwIfNoEntry: false });
  const bytes =
    (stats?.isDirectory() ? FOLDER_BYTES : (stats?.size ?? 0)) + outcome.stdout.length + outcome.stderr.length;
  try {
    const { files, report } = await readAndSave(bytes, outcome, secrets, evidence.store.root, evidence.dir);
    evidence.include(files);
    return report;
  } catch (error) {
    if (!(error instanceof GaveUp)) throw error;
    evidence.stream('report.txt');
    return `Reading the test report gave up, because ${error.message}.`;
  }
}

/** Writes `result.json`. */
export async function saveResult(report: CheckReport, evidence: Evidence, redactor: Redactor): Promise<void> {
  const { tests, ...rest } = report;
  if (tests.length <= TESTS_AT_A_TIME) return void evidence.json('result.json', redactor.json(report));
  function* pieces() {
    yield `${JSON.stringify(redactor.json(rest)).slice(0, -1)},"tests":[\n`;
    for (let at = 0; at < tests.length; at += TESTS_AT_A_TIME) {
      const some = redactor.json({ tests: tests.slice(at, at + TESTS_AT_A_TIME) }).tests;
      yield `${at > 0 ? ',\n' : ''}${some.map((test) => JSON.stringify(test)).join(',\n')}`;
    }
    yield '\n]}\n';
  }
  await writeFile(evidence.stream('result.json'), pieces());
}
