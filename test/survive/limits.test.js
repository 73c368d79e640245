import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { inMiB, LIMITS, ROOM } from '../../engine/base/limits.js';
import { CHECKOUT, FIX, resultsOfCommand, run, scripted } from '../support/study.js';

/* The limits on a study's size, its trials and a command's output are tested with the code that reads those. */

/** A file of zeros that takes no room. */
const sparse = (file, bytes) => `dd if=/dev/null of="${file}" bs=1 seek=${bytes} 2> /dev/null`;

test('the manual states every limit', () => {
  const manual = readFileSync(join(CHECKOUT, 'docs/limits.md'), 'utf8');
  for (const [name, limit] of Object.entries({ ...LIMITS, ...ROOM })) {
    const stated = limit % 2 ** 20 === 0 ? inMiB(limit) : limit.toLocaleString('en');
    expect(new RegExp(` ${stated}\\b`).test(manual), `${name}: ${stated}`).toBe(true);
  }
});

describe('past a limit', () => {
  let study;
  beforeAll(async () => {
    const report = `sh "$@" > "$TRIAL_REPORT"; test ! -e verbose || ${sparse('$TRIAL_REPORT', LIMITS.reportBytes + 1)}`;
    study = await run({
      checks: { acceptance: { run: report, format: 'tap' } },
      arms: {
        diff: scripted(`${FIX}; ${sparse('huge', LIMITS.diffBytes + 1)}`),
        out: scripted(`${FIX}; ${sparse('$TRIAL_OUT/huge', LIMITS.outBytes + 1)}`),
        report: scripted(`${FIX}; : > verbose`),
        claims: scripted('echo "No space left on device" >&2; exit 1'),
      },
    });
  });

  test('a diff is a fault that names the file, is not paid for again, and can be captured once it is smaller', async () => {
    const { reason, detail, attempts } = study.trial('diff');
    expect([reason, attempts.length]).toEqual(['capture', 1]);
    expect(detail).toContain('With huge, the changed files are past the limit of 256 MiB');
    rmSync(join(/kept at (.*)\.$/.exec(detail)[1], 'huge'));
    const resumed = await resultsOfCommand(['resume', study.root], study.root);
    expect(resumed.trial('diff').attempts).toMatchObject([{ outcome: 'passed' }]);
  });

  test('$TRIAL_OUT is cut, on the record', () => {
    expect(statSync(join(study.root, study.trial('out').dir, 'out/huge')).size).toBe(LIMITS.outBytes);
    const { data } = study.receipts().find(({ type, arm }) => type === 'worked' && arm === 'out');
    expect(data.notes).toEqual([`out/huge was cut after ${LIMITS.outBytes} of ${LIMITS.outBytes + 1} bytes.`]);
  });

  test('a test report certifies nothing, however green its start', () => {
    expect(study.trial('report')).toMatchObject({ outcome: 'failed', detail: expect.stringContaining('128 MiB') });
  });

  test('is no place to hide: an agent that only says that a roomy disk is full has failed', () => {
    expect(study.outcomes.claims).toBe('failed:crashed');
  });
});
