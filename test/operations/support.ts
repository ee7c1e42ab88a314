import { afterEach } from 'vitest';
import { committedOffset, recordingLogger, startConsumer } from '../consumer/support.js';
import { runCli } from '../support/cli.js';
import { waitFor } from '../support/helpers.js';

/** Groups of one member on a test cluster, stopped after each test. */
export function useGroups(context) {
  const running = [];
  afterEach(() => Promise.all(running.splice(0).map((consumer) => consumer.stop({ timeoutMs: 3000 }))));

  /** Its handler fails for each value in `bad`, and notes the others in `handled`. */
  return async function startGroup({ group = context.name('group'), bad = [], ...options }) {
    const member = { group, handled: [], records: [], bad: new Set(bad), failures: 0, logger: recordingLogger() };
    const consumer = await startConsumer(context.cluster, {
      group,
      logger: member.logger,
      retryDelayMs: 600_000,
      eachRecord(record) {
        if (member.bad.has(String(record.value))) {
          member.failures++;
          throw new Error('card declined');
        }
        member.handled.push(String(record.value));
        member.records.push(record);
      },
      ...options,
    });
    running.push(consumer);
    const commits = (offset, topic = options.topic) =>
      waitFor(async () => (await committedOffset(context.cluster, group, topic)) === offset);
    return Object.assign(member, { consumer, commits });
  };
}

/** `a1` is a record of key `a`. */
export const named = (...values) => values.map((value) => ({ key: value[0], value }));

export const cliOn =
  (context) =>
  (...args) =>
    runCli([...args, '--brokers', context.brokers.join(',')]);

export const squeezed = (text) => text.replace(/\s+/g, ' ');
