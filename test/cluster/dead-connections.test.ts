import { expect, it, onTestFinished } from 'vitest';
import { Relay } from '../../scripts/faults/relay.js';
import { freePorts } from '../../scripts/kafka/ports.js';
import { Brokers, versionsRequest } from '../../src/cluster/kafka/brokers.js';
import { KafkaGroupChannel } from '../../src/cluster/kafka/group-channel.js';
import { checkConnectOptions } from '../../src/cluster/kafka/options.js';
import { describeOnKafka } from '../support/clusters.js';
import { uniqueName } from '../support/helpers.js';

const SESSION_MS = 6000;
const stranger = { memberId: 'stranger', instanceId: null, generation: 1 };
const silentFor = (seconds) => ({ code: 'REQUEST_TIMED_OUT', message: expect.stringContaining(`for ${seconds} s`) });

describeOnKafka('a connection that dies without a word', (t) => {
  /** Reaches the group's coordinator through a relay. Time-outs that the test does not expect outlast it. */
  async function relayed() {
    const group = uniqueName();
    const brokers = new Brokers(checkConnectOptions({ brokers: t.brokers, requestTimeoutMs: 600_000 }));
    const address = { host: '127.0.0.1', port: (await freePorts(1))[0] };
    const relay = new Relay(address.port, (await brokers.retrying(() => brokers.coordinatorOf(group))).port);
    brokers.coordinatorOf = async () => address;
    onTestFinished(() => {
      brokers.close();
      relay.close();
    });
    const channel = new KafkaGroupChannel(brokers, group, SESSION_MS);
    // Opens its connection.
    await brokers.retrying(() => channel.commit(stranger, []));
    return { brokers, address, relay, channel };
  }

  it('costs a heartbeat a third of the session, even behind a commit', async () => {
    const { relay, channel } = await relayed();
    relay.dropReplies();
    const outcomes = await Promise.allSettled([channel.commit(stranger, []), channel.heartbeat(stranger)]);
    expect(outcomes).toMatchObject([{ reason: silentFor(2) }, { reason: silentFor(2) }]);
  });

  it('does not hold a join for the whole rebalance time-out', async () => {
    const { relay, channel } = await relayed();
    relay.dropReplies();
    const subscription = { topics: [], owned: [], generation: -1 };
    const timeouts = { sessionTimeoutMs: SESSION_MS, rebalanceTimeoutMs: 600_000 };
    const join = channel.join({ ...stranger, ...timeouts, protocols: ['range'], subscription });
    await expect(join).rejects.toMatchObject(silentFor(2));
  });

  it('has the idle connections to its broker replaced too', async () => {
    const { brokers, address, relay, channel } = await relayed();
    await brokers.call(address, versionsRequest);
    relay.dropReplies();
    await expect(channel.heartbeat(stranger)).rejects.toMatchObject(silentFor(2));
    expect(await brokers.call(address, versionsRequest)).toMatchObject({ errorCode: 0 });
  });
});
