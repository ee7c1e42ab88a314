import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { missingTool } from '../../scripts/kafka/jars.js';
import { type LocalKafka, startKafka } from '../../scripts/kafka/local-kafka.js';

/** Test files run in other processes. They ask this server for the broker, so it starts only if one of them needs it. */
export default async function setup() {
  const missing = missingTool(process.env.KAFKA_VERSION);
  if (missing) {
    const tests = process.env.KAFKA_BROKERS ? 'The tests that run Java' : 'The tests on real Kafka';
    if (process.env.CI) throw new Error(`${tests} need ${missing}, and CI may not skip them.`);
    console.warn(`\n${tests} are skipped: they need ${missing}.\n`);
    return;
  }

  let kafka: Promise<LocalKafka> | undefined;
  const server = createServer((_request, response) => {
    kafka ??= startKafka({ version: process.env.KAFKA_VERSION });
    kafka.then(
      ({ brokers }) => response.end(brokers.join(',')),
      (error) => response.writeHead(500).end(error.message),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  process.env.TEST_BROKER_STARTER = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return async () => {
    server.close();
    await (await kafka?.catch(() => undefined))?.stop();
  };
}
