import { expect, test } from 'vitest';
import { BadMessage, validMessage, validOffer } from '../../engine/queue/validation.js';
import { newAttempt } from '../../engine/receipts/state.js';

const AT = '2026-01-01T00:00:00.000Z';
const DIR = 'trials/value/fixer/1.1';
const DIGEST = 'a'.repeat(64);
const spec = { phases: [{ name: 'agent' }], graders: [], cells: [{}] };
const diff = { path: `${DIR}/full.diff`, sha256: DIGEST };
const capture = { full: diff, source: diff, empty: false, changed: [], protected: [], commits: [], notes: [] };
const verdict = { outcome: 'passed', reason: null, detail: null, stage: 'grade', flags: [], checks: {} };
const check = {
  counts: { passed: 1, failed: 0, errored: 0, skipped: 0 },
  green: true,
  detail: null,
  failing: [],
  broken: false,
};

const working = newAttempt(1, { dir: DIR, scratch: null }, AT);
const captured = { ...working, captured: capture };
const receipt = (fields) => ({ type: 'finished', at: AT, step: 'agent', data: { status: 'ok' }, files: {}, ...fields });
const bringing = (path) => receipt({ files: { [path]: DIGEST } });
const capturing = (data) =>
  receipt({ type: 'captured', data: { ...capture, ...data }, files: { [diff.path]: DIGEST } });
const ruling = (data) => receipt({ type: 'verdict', data: { ...verdict, ...data } });

test.each([
  [bringing(`${DIR}/out/a b/..c.txt`), working],
  [capturing({}), working],
  [ruling({ checks: { acceptance: { ...check, dir: `${DIR}/checks/acceptance` } } }), captured],
  [ruling({ outcome: 'fault' }), working],
  [{ end: 'It was stopped.' }, working],
])('a receipt of the attempt itself is taken as it is (%#)', (message, state) => {
  expect(validMessage(JSON.stringify(message), state, spec)).toEqual(message);
});

test.each([
  ['is no JSON object', 'text', working, /must be object/],
  ['names another trial', receipt({ arm: 'rival' }), working, /additional properties/],
  ['is about the run', receipt({ type: 'run-ended' }), working, /type must be/],
  ['amends', receipt({ type: 'amended' }), working, /type must be/],
  ['has data of another shape', receipt({ data: { status: 'great' } }), working, /status must be/],
  ['has no real time', receipt({ at: AT.replace('01-01', '13-45') }), working, /is no time/],
  ['names an unknown step', receipt({ step: '__proto__' }), working, /no step/],
  ['writes the log', bringing('receipts.jsonl'), working, /is not in/],
  ['climbs out of its folder', bringing(`${DIR}/../../rival/1.1/full.diff`), working, /is not in/],
  ['writes a folder that only starts like its own', bringing(`${DIR}0/full.diff`), working, /is not in/],
  ['has an absolute path', bringing(`/${DIR}/a`), working, /is not in/],
  ['has no digest', receipt({ files: { [diff.path]: '../other' } }), working, /must match pattern/],
  ['captures the oracle', capturing({ source: { ...diff, path: 'cells/value/oracle.patch' } }), working, /not bring/],
  ['withholds a path', capturing({ full: { ...diff, withheld: '../../key' } }), working, /not bring/],
  ['captures twice', capturing({}), captured, /after the capture/],
  ['replaces a captured diff', bringing(diff.path), captured, /replace/],
  ['holds', receipt({ type: 'worked', data: { ending: { status: 'hold' }, seconds: 1 } }), working, /cannot hold/],
  ['passes with no work', ruling({}), working, /nothing supports/],
  ['links elsewhere', ruling({ checks: { acceptance: { ...check, dir: 'cells/value' } } }), captured, /is not in/],
])('a receipt that %s is refused', (_name, message, state, why) => {
  const vet = () => validMessage(JSON.stringify(message), state, spec);
  expect(vet).toThrow(BadMessage);
  expect(vet).toThrow(why);
});

test("an offer's workspace is one of a work folder, and its channel a plain name", () => {
  const toolchain = { engine: '1', node: '20', git: null, os: 'Linux', sandbox: null };
  const worker = { name: 'w', toolchain, sandboxed: false };
  const offer = { worker, caveats: [], channel: 'b'.repeat(24), scratch: '/w/attempts/0123456789ab' };
  const vet = (fields) => validOffer(JSON.stringify({ ...offer, ...fields }));
  expect([vet({}), vet({ scratch: '/w/attempts' }), vet({ channel: '../x' })]).toEqual([offer, null, null]);
});
