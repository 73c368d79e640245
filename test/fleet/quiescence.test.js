import { beforeAll, describe, expect, test } from 'vitest';
import { FIX, fairtrial, run, scripted } from '../support/study.js';
import { address, exposed, put, server } from './support.js';

/* Workers wait for the observer's looks rather than for the clock, so a slow machine changes nothing. */
const LIST = 'cd "$TRIAL_STATE"; echo >> looks; if test -e list.sh; then sh list.sh; else cat workers.json; fi';
const looks = (count) =>
  `seen=$(wc -l < "$TRIAL_STATE/looks"); until test $(wc -l < "$TRIAL_STATE/looks") -ge $((seen + ${count})); do sleep 0.1; done`;
const lister = (script) => `echo '${script}' > "$TRIAL_STATE/list.sh"`;
const worker = (state, more) => put('workers.json', [{ name: 'w1', state, model: 'small', ...more }]);
const later = (...commands) => `(${looks(2)}; ${commands.join('; ')}) &`;
const WATCHES = '"$TRIAL_STATE/watches.json"';
const PREPARE = `touch "$TRIAL_STATE/looks"; ${put('workers.json', [])}; ${put('runs', { data: { runs: [] } })}`;

const probes = {
  watches: { file: 'watches.json' },
  workers: { run: LIST, status: 'state', settled: ['idle', 'done'], blocked: ['blocked'], expect: { model: 'small' } },
  results: { file: 'results.json', unharvested: true },
};
const runs = { http: address('runs'), bearer: 'TRIAL_TOKEN', path: 'data.runs' };
const armsOf = (scripts) =>
  Object.fromEntries(Object.entries(scripts).map(([name, lines]) => [name, scripted([lines].flat().join('\n'))]));
const observed = (options, scripts, { first = PREPARE, ...spec } = {}) =>
  run(
    {
      phases: [
        { run: first },
        { uses: 'agent' },
        { uses: 'await-quiescence', with: { probes, startWithin: 0, quietFor: 0, every: 0.2, ...options } },
      ],
      limits: { attempts: 1, time: '2m' },
      arms: armsOf(scripts),
      ...spec,
    },
    { exposed, args: ['-j', '6'] },
  );
const jobOf = (study, arm) => study.trial(arm).steps.at(-1).data;

describe('a job with a service', () => {
  let study;
  beforeAll(async () => {
    study = await observed(
      { probes: { ...probes, runs }, quietFor: '2s', startWithin: '6s' },
      {
        outlives: [worker('working'), 'sleep 0.3', later('sleep 0.5', FIX, worker('done', { tokens: 7 }))],
        continues: [
          put('watches.json', ['w1']),
          later(
            put('watches.json', []),
            'sleep 0.5',
            put('runs', { data: { runs: [{ id: 'wake' }] } }),
            looks(2),
            'sleep 2',
            FIX,
            put('runs', { data: { runs: [] } }),
          ),
        ],
        late: later('sleep 2.5', worker('working'), looks(2), FIX, worker('done')),
        alone: [FIX, worker('idle')],
        wrong: [worker('working'), put('results.json', ['w1']), later('echo no > value.txt', worker('done'))],
        refused: [FIX, 'rm "$TRIAL_STATE/runs"'],
      },
      { services: { fleet: server }, first: `${PREPARE}; sleep 1` },
    );
  });

  test('passes when its workers finish after the first turn', () => {
    expect(study.trial('outlives')).toMatchObject({ outcome: 'passed', turns: 1, flags: [] });
  });

  test('is timed from the start of the first turn, without the phases before or the quiet after', () => {
    const { metrics, seconds } = study.trial('outlives');
    expect(metrics.firstTurnTime).toBeGreaterThanOrEqual(0.3);
    expect(metrics.jobTime).toBeGreaterThanOrEqual(metrics.firstTurnTime + 0.5);
    expect(seconds - metrics.jobTime).toBeGreaterThanOrEqual(1 - 0.05);
  });

  test("is charged for a gap in its work, and not for the observer's last wait", () => {
    const { steps, seconds } = study.trial('late');
    expect(seconds).toBeGreaterThanOrEqual(1 + steps.at(-1).data.jobTime - 0.05);
    const before = study.receipts().find(({ arm, type }) => arm === 'alone' && type === 'turn').data.began;
    expect(study.trial('alone').seconds - before).toBeLessThan(jobOf(study, 'alone').observedUntil - 3);
  });

  test('is not over in the gap between a watch and its continuation', () => {
    expect(study.outcomes.continues).toBe('passed');
    expect(study.evidence('continues', 'steps/await-quiescence/changes.jsonl')).toContain('"runs/wake","state":"busy"');
  });

  test('may start after quietFor, up to startWithin', () => {
    expect(study.trial('late')).toMatchObject({ outcome: 'passed', flags: [] });
  });

  test('in which no work was ever seen is flagged, and the check still decides', () => {
    expect(study.trial('alone')).toMatchObject({ outcome: 'passed', flags: ['nothing-dispatched'] });
  });

  test('that goes quiet can still fail, and its unharvested results are listed', () => {
    expect(study.trial('wrong')).toMatchObject({
      reason: 'tests',
      flags: ['unharvested'],
      metrics: { unharvested: 1 },
    });
    expect(jobOf(study, 'wrong').unharvested).toEqual(['results/w1']);
  });

  test('keeps the last observation of each worker', () => {
    expect(jobOf(study, 'outlives').observations).toMatchObject([
      { probe: 'workers', id: 'w1', state: 'settled', item: { state: 'done', model: 'small', tokens: 7 } },
    ]);
  });

  test('is unknown when a listing is refused', () => {
    expect(study.outcomes.refused).toBe('fault:unknown-observation');
    expect(study.trial('refused').detail).toMatch(/^The probe runs got HTTP 500/);
  });

  test('is only observed: no prompt and nothing but the GETs of its probes', () => {
    expect(study.transcript('outlives').filter(({ type }) => type === 'prompt')).toHaveLength(1);
    const requests = study.evidence('outlives', 'services/fleet.log').match(/^[A-Z]+ .*/gm);
    expect(new Set(requests)).toEqual(new Set(['GET /health', 'GET /runs']));
  });

  test('has its times, results and workers in the report', () => {
    const [section] = /^## Jobs that outlive a turn[^#]*/m.exec(study.read('report.md'));
    expect(section).toMatch(/value\/wrong\/1.* went quiet \| failed \| [\d.]+s \| [\d.]+s \| results\/w1/);
    expect(section).toMatch(/value\/refused\/1.* unknown-observation \| fault \| [\d.]+s \| unknown/);
    expect(section).toMatch(/value\/outlives\/1.* workers\/w1 \| done .*"tokens":7/);
  });
});

describe('a job without a service', () => {
  const UNKNOWN = {
    corrupt: [`echo '[{"id":' > ${WATCHES}`, /watches gave text that is not JSON/],
    empty: [`: > ${WATCHES}`, /watches gave no text/],
    shapeless: [put('watches.json', { watches: [] }), /watches gave JSON that is not a list/],
    unreadable: [`mkdir ${WATCHES}`, /watches cannot read watches.json: not a regular file/],
    dangling: [`ln -s nowhere ${WATCHES}`, /watches cannot read watches.json/],
    vanished: [`${put('watches.json', ['w1'])}; ${later(`rm ${WATCHES}`)}`, /watches.json has vanished/],
    folderless: ['rm -r "$TRIAL_STATE"', /watches lost its folder/],
    fails: [lister('echo []; echo no socket >&2; exit 3'), /workers exited with 3. no socket/],
    prose: [lister('echo No workers.'), /workers gave text that is not JSON: No workers/],
    stateless: [put('workers.json', [{ name: 'w1' }]), /workers gave the item w1, which has no "state"/],
  };
  let study;
  beforeAll(async () => {
    const unknown = Object.entries(UNKNOWN).map(([arm, [script]]) => [arm, [FIX, script]]);
    study = await observed(
      { retryFor: '2s' },
      {
        ...Object.fromEntries(unknown),
        never: FIX,
        // The listing finishes the file at the second look, so the first is sure to find half of it.
        halfway: [FIX, `printf [ > ${WATCHES}`, lister('test $(wc -l < looks) = 2 && echo ] >> watches.json; echo []')],
        outlives: [worker('a new state'), later(FIX, put('workers.json', []))],
        blocked: [FIX, worker('blocked')],
        helped: [worker('blocked'), put('watches.json', ['w1']), later(FIX, worker('done'), put('watches.json', []))],
        finished: [FIX, worker('done', { model: 'large' })],
      },
    );
  });

  test.for(Object.keys(UNKNOWN))('is unknown, and the probe is named: %s', (arm) => {
    expect(study.trial(arm)).toMatchObject({
      outcome: 'fault',
      reason: 'unknown-observation',
      detail: expect.stringMatching(UNKNOWN[arm][1]),
      flags: [],
      metrics: { jobTime: null, unharvested: null },
    });
  });

  test('keeps the work and the text that could not be read', () => {
    expect(study.evidence('corrupt', 'steps/await-quiescence/unknown/watches.txt')).toBe('[{"id":\n');
    expect(study.evidence('corrupt', 'full.diff')).toContain('+fixed');
  });

  test('takes a file that never existed for a known zero', () => {
    expect(study.trial('never')).toMatchObject({ outcome: 'passed', metrics: { unharvested: 0 } });
  });

  test('reads a file again that was caught mid-write', () => {
    expect(study.outcomes.halfway).toBe('passed');
    expect(jobOf(study, 'halfway').rereads).toBeGreaterThan(0);
  });

  test('waits for a worker in an unforeseen state, and remembers it after it has left the list', () => {
    expect(study.outcomes.outlives).toBe('passed');
    expect(jobOf(study, 'outlives').observations).toMatchObject([{ status: 'a new state', listed: false }]);
  });

  test('fails with a blocked worker, unless other work frees it', () => {
    expect(study.trial('blocked')).toMatchObject({
      outcome: 'failed',
      reason: 'blocked',
      detail: 'Blocked: workers/w1.',
    });
    expect(study.outcomes.helped).toBe('passed');
  });

  test('counts a worker that finished unseen as dispatched, and flags a setup that differs', () => {
    expect(study.trial('finished')).toMatchObject({ outcome: 'passed', flags: ['unexpected-worker'] });
    expect(jobOf(study, 'finished').observations[0].unexpected).toEqual(['model']);
  });
});

describe('at the deadline', () => {
  let study;
  beforeAll(async () => {
    study = await observed(
      { startWithin: '1m', quietFor: '7s', retryFor: '3s' },
      {
        working: [FIX, worker('working')],
        watched: [FIX, worker('blocked'), put('watches.json', ['w1'])],
        alone: FIX,
        inTime: [worker('working'), later(FIX, worker('done'))],
        restless: [FIX, lister('echo "[{\\"id\\": $(wc -l < looks), \\"state\\": \\"done\\"}]"')],
        hangs: [FIX, lister('sleep 600')],
      },
      { limits: { attempts: 1, time: '7s' } },
    );
  });

  test('work still going is unsettled and named, and its evidence is kept', async () => {
    expect(study.trial('working')).toMatchObject({
      outcome: 'failed',
      reason: 'unsettled',
      metrics: { jobTime: null },
    });
    expect(study.trial('working').detail).toContain('workers/w1');
    expect(study.evidence('working', 'full.diff')).toContain('+fixed');
    expect(study.evidence('working', 'steps/await-quiescence/observations.json')).toContain('"working"');
    expect((await fairtrial(['audit', study.root])).code).toBe(0);
  });

  test('a blocked worker comes before unsettled work', () => {
    expect(study.outcomes.watched).toBe('failed:blocked');
    expect(study.trial('watched').detail).toMatch(/workers\/w1.*watches\/w1/);
  });

  test("the observer's own wait for a first sign of work fails nobody", () => {
    expect(study.trial('alone')).toMatchObject({ outcome: 'passed', flags: ['nothing-dispatched'] });
  });

  test('a job that ends less than quietFor before it is in time, and one that keeps changing is not', () => {
    expect(study.outcomes).toMatchObject({ inTime: 'passed', restless: 'failed:unsettled' });
  });

  test('a probe that hangs is unknown, not unsettled', () => {
    expect(study.trial('hangs')).toMatchObject({ outcome: 'fault', detail: 'The probe workers did not answer.' });
  });
});

test('failOn makes a flag fail work that the checks would pass', async () => {
  const study = await observed(
    { failOn: ['unharvested'] },
    { left: [FIX, put('results.json', ['w1'])], large: [FIX, worker('done', { model: 'large' })] },
  );
  expect(study.trial('left')).toMatchObject({ reason: 'unharvested', detail: 'Nobody collected results/w1.' });
  expect(study.trial('large')).toMatchObject({ outcome: 'passed', flags: ['unexpected-worker'] });
});
