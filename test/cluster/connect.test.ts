import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { freePorts } from '../../scripts/kafka/ports.js';
import { connect } from '../../src/index.js';
import { runCli, startProcess } from '../support/cli.js';
import { describeKafka, kafkaBrokers } from '../support/kafka.js';

async function addressOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

const nobody = async () => `127.0.0.1:${(await freePorts(1))[0]}`;
const silent = () => addressOf(createServer((socket) => socket.on('error', () => {}).resume()));

describe('connect', () => {
  it.each([
    ['nothing listens', nobody, /nothing listens there\. Check the address, and that the broker is running\.$/],
    ['the server never answers', silent, /no answer for 0\.5 s\. Check the address/],
    ['the server speaks HTTP', () => addressOf(createHttpServer()), /Check the address, and that it is a Kafka port/],
  ])('gives one message where %s', async (_, address, message) => {
    const brokers = await address();
    const error = await connect({ brokers, connectTimeoutMs: 500 }).catch((error) => error);
    expect(error).toMatchObject({ code: 'BROKERS_UNREACHABLE', message: expect.stringMatching(message) });
    expect(error.message).toContain(brokers);
  });

  it('ends a command with one line and no stack trace', async () => {
    const { exitCode, stdout, stderr } = await runCli(['lag', '--group', 'g', '--brokers', await nobody()]);
    expect([exitCode, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(/^keylane: Cannot reach Kafka at [^\n]+\n$/);
  });

  it.each([
    [{ brokers: [] }, /brokers must be a list/],
    [{ brokers: 'host:99999' }, /must be host:port/],
    [{ brokers: 'user:hush@host' }, /cannot hold a user or password/],
    [{ brokers: 'SASL_SSL://host' }, /Turn TLS on/],
    [{ brokers: 'host', ssl: true }, /Name it "tls"/],
    [{ brokers: 'host', sasl: { mechanism: 'plain', password: 'hush' } }, /needs a username/],
  ])('refuses %j', async (options, message) => {
    const error = await connect(options).catch((error) => error);
    expect(error).toMatchObject({ code: 'INVALID_OPTION', message: expect.stringMatching(message) });
    expect(error.message).not.toContain('hush');
  });
});

describeKafka('connect, with a broker', () => {
  it('passes over dead and silent addresses, and leaves nothing running after close', async () => {
    const brokers = [await nobody(), await silent(), ...(await kafkaBrokers())];
    const program = `
      import { connect } from 'keylane';
      const cluster = await connect({ brokers: ${JSON.stringify(brokers)}, connectTimeoutMs: 600_000 });
      console.log((await cluster.listBrokers()).length > 0);
      await cluster.close();`;
    const { finished } = startProcess(process.execPath, ['--input-type=module', '-e', program], { timeoutMs: 60_000 });
    expect(await finished).toEqual({ exitCode: 0, stdout: 'true\n', stderr: '' });
  });
});
