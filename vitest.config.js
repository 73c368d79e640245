import { defineConfig } from 'vitest/config';

/** These start agent CLIs, servers, browsers or compilers, or wait for real time limits. */
const SLOW = [
  '{agents,studies,survive,toolchains}/*',
  '{guides,package}',
  'authoring/{init,mine,mine-growth,mine-languages,mine-runners}',
  'checks/runners',
  'clone/differential',
  'exchange/{harbor,verdicts}',
  'fleet/{postgres,quiescence,services,usage}',
  'gates/variants',
  'pipeline/{judges,limits,policy,processes}',
  'queue/{outages,prerequisites,refusals,three-workers}',
  'report/html-browser',
  'run/{ci-job,early-stop}',
  'sandbox/{confinement,container,network}',
  'supervision/{bar,holds,pauses,real-cli}',
  'workspace/install',
];

const { FAIRTRIAL_TEST_SLOW, FAIRTRIAL_TEST_ALL } = process.env;
const runsSlow = FAIRTRIAL_TEST_SLOW || FAIRTRIAL_TEST_ALL || process.argv.some((word) => /^(\.\/)?test\//.test(word));

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.js',
    include: ['test/**/*.test.{js,ts}'],
    exclude: runsSlow ? [] : SLOW.map((files) => `test/${files}.test.js`),
    testTimeout: 180_000,
    hookTimeout: 300_000,
    maxWorkers: 3,
  },
});
