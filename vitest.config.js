import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/**/*.test.{js,ts}'], testTimeout: 180_000, hookTimeout: 300_000, maxWorkers: 3 },
});
