import { once } from 'node:events';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../src/errors.js';
import { DEFAULT_VERSION } from './jars.js';
import { startKafka } from './local-kafka.js';

function parsePort(text: string): number {
  const port = Number(text);
  if (Number.isInteger(port) && port >= 1 && port <= 65_533) return port;
  throw new InvalidArgumentError('Give a port from 1 to 65533.');
}

const { nodes, version, port } = new Command('npm run kafka --')
  .description('Runs Apache Kafka on loopback until Ctrl-C, then removes its data.')
  .addOption(new Option('--nodes <count>', 'KRaft nodes').choices(['1', '3']).default('1'))
  .option('--version <version>', 'Kafka version', DEFAULT_VERSION)
  .option('--port <port>', "the first node's port; the others follow it", parsePort, 9092)
  .parse()
  .opts<{ nodes: string; version: string; port: number }>();

const interrupted = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
try {
  console.log(`Starting Kafka ${version}…`);
  const kafka = await startKafka({ nodes: nodes === '3' ? 3 : 1, version, port });
  console.log(`Ready. Ctrl-C stops it. Log: ${kafka.nodes[0].logFile}\n\n  export KAFKA_BROKERS=${kafka.brokers}\n`);
  await interrupted;
  await kafka.stop();
  console.log('Stopped.');
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
