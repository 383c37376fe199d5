import { defineConfig } from 'vitest/config';

/** Tests that need programs other than Node, or minutes to run. */
const FULL = '{apps,libs,test}/**/*.full.test.ts';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    projects: [
      { extends: true, test: { name: 'quick', include: ['{apps,libs,test}/**/*.test.ts'], exclude: [FULL] } },
      { extends: true, test: { name: 'full', include: [FULL] } },
    ],
  },
});
