import { defineConfig } from 'vitest/config';

/** Tests that start brokers of their own. They run last and one file at a time, as each broker wants a core. */
const OWN_BROKERS = 'test/**/*.brokers.test.ts';

const patience = { testTimeout: 120_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    projects: [
      { test: { ...patience, name: 'main', include: ['test/**/*.test.ts'], exclude: [OWN_BROKERS] } },
      {
        test: {
          ...patience,
          name: 'own-brokers',
          include: [OWN_BROKERS],
          fileParallelism: false,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
