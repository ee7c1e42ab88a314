import { expect, it, onTestFinished } from 'vitest';
import { ClusterError, createProducer } from '../../src/index.js';
import { describeOnBoth } from '../support/clusters.js';
import { outcomeOf, range, readTopic, valuesOf } from './helpers.js';

const failure = (code, retriable) => new ClusterError(code, { code, retriable });

/** What the producer relies on in a broker: that it knows a repeated batch, and refuses an epoch that was left. */
describeOnBoth('the producer, when answers are lost', (t) => {
  /** `intercept` gets each write as a function, to call or not. */
  async function open(intercept) {
    const topic = await t.topic();
    const openWriter = () => {
      const writer = t.cluster.openWriter();
      return {
        newProducerIdentity: () => writer.newProducerIdentity(),
        close: () => writer.close(),
        write: (broker, batches) => intercept(() => writer.write(broker, batches), valuesOf(batches[0].records)),
      };
    };
    const cluster = new Proxy(t.cluster, {
      get: (real, name) => (name === 'openWriter' ? openWriter : (real[name].bind?.(real) ?? real[name])),
    });
    const producer = createProducer(cluster, { topic });
    onTestFinished(() => producer.close());
    return {
      send: (value) => producer.send({ key: 'k', value }),
      log: async () => valuesOf(await readTopic(t.cluster, topic)),
    };
  }

  it('writes each record once, and gives its true offset', async () => {
    let writes = 0;
    const { send, log } = await open(async (write) => {
      const results = await write();
      return ++writes % 2 ? Promise.reject(failure('NETWORK_EXCEPTION', true)) : results;
    });
    const places = [];
    for (const round of range(5)) places.push(...(await Promise.all(range(20).map((n) => send(`${20 * round + n}`)))));
    expect(places.map(({ offset }) => offset)).toEqual(range(100));
    expect(await log()).toEqual(range(100).map(String));
  });

  it("does not take a broker's unknown error for a refusal, and fences that write", async () => {
    let lateWrite;
    const { send, log } = await open(async (write, [value]) => {
      if (value !== 'in doubt') return write();
      lateWrite = write;
      return [{ error: failure('UNKNOWN_SERVER_ERROR', false) }];
    });
    await send('first');
    expect(await outcomeOf(send('in doubt'))).toBe('OUTCOME_UNKNOWN');
    await send('later');
    expect(await lateWrite()).toMatchObject([{ error: { code: 'INVALID_PRODUCER_EPOCH' } }]);
    expect(await log()).toEqual(['first', 'later']);
  });
});
