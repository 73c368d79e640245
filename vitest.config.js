import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.js',
    include: ['test/**/*.test.{js,ts}'],
    testTimeout: 180_000,
    hookTimeout: 300_000,
    maxWorkers: 3,
  },
});
